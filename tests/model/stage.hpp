#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tests/model/trial.hpp"

namespace weir::model {

/// Where a trial's topology runs. Its choices come from the trial.
class Stage {
 public:
  virtual ~Stage() = default;

  /// Processes the first input, under all the disturbance that the stage has.
  virtual void run(const Events& events) = 0;
  /// Processes more, under less.
  virtual void go_on(const Events& events) = 0;
  virtual void let_time_limits_pass() = 0;

  /// All that is committed there, in order within each partition.
  virtual std::vector<Record> written(const std::string& topic) = 0;
  virtual std::uint64_t dropped_records() = 0;
};

/// With a seeded guarantee and cache size. Partitions advance at different paces, those of repartition topics too,
/// between commits, restarts and crashes.
std::unique_ptr<Stage> on_test_driver(Trial& trial, const ws::Topology& topology);

/// With seeded settings, on several instances under faults.
std::unique_ptr<Stage> in_simulation(Trial& trial, const ws::Topology& topology);

/// For tools/simulate, which reads the line that it prints. It also adds the trace to the file in `WEIR_TRACE`.
void report_simulation(std::int32_t faults, const std::string& trace);

}  // namespace weir::model
