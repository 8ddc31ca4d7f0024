#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include <weir/streams/application.hpp>
#include <weir/streams/simulation.hpp>

#include "streams/src/topology/plan.hpp"
#include "testing/src/simulator/world.hpp"

namespace weir::streams {

/// A record as it was piped. An empty partition is chosen as a producer would.
struct PipedRecord {
  std::string topic{};
  TestRecord<std::optional<std::string>, std::optional<std::string>> record{};
};

/// The instances of one application in a simulated world of their own. Time passes there only inside `run`.
class Deployment {
 public:
  struct Setup {
    const Topology& topology;
    const Plan& plan;
    SimulationOptions options;
    /// The user's topics, with their partition counts.
    std::map<std::string, std::int32_t> topics;
    Timestamp wall_clock_time;
  };

  explicit Deployment(Setup setup);

  /// The records of global topics must come first. Returns when the faults have healed and the application is at rest.
  void run(std::span<const PipedRecord> input, const testing::Faults& faults);

  /// The committed records. Empty if there is no such topic.
  std::vector<weir::Record> read(const std::string& topic);
  std::uint64_t dropped_records();
  testing::World& world() { return world_; }

 private:
  void start_instances();
  void supervise(std::int32_t number, const std::stop_token& stop);
  std::optional<Error> run_instance(std::int32_t number, const std::stop_token& stop);
  Config config_of(std::int32_t number);
  void write(std::span<const PipedRecord> input);
  void await_rest();
  /// Empty if all instances run and all input is committed.
  std::string unfinished_work();

  Setup setup_;
  bool has_started_ = false;
  client::Millis longest_fault_{};
  /// The instances that have had a process.
  std::set<std::int32_t> started_;
  /// By number, those that have not crashed.
  std::map<std::int32_t, const Application*> instances_;
  /// By those that have ended.
  std::uint64_t dropped_before_ = 0;
  /// Last, since its threads use all of the above.
  testing::World world_;
};

}  // namespace weir::streams
