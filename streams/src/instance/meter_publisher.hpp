#pragma once

#include <cstdint>

#include "streams/src/instance/instance_meter.hpp"
#include "streams/src/instance/standby_tasks.hpp"
#include "streams/src/instance/task_manager.hpp"

namespace weir::streams {

/// Owns a stream thread's meter, and now and then hands the instance a copy of its figures.
class MeterPublisher {
 public:
  /// `instance` must outlive this. With null, nothing is published.
  MeterPublisher(InstanceMeter* instance, std::int32_t index);

  ThreadMeter& meter() { return meter_; }

  bool is_due(client::Time now) const { return now >= next_publication_; }
  void publish(const TaskManager& tasks, const StandbyTasks& standbys, const ErrorPolicy& errors, client::Time now);

 private:
  InstanceMeter* instance_;
  std::int32_t index_;
  ThreadMeter meter_;
  client::Time next_publication_{};
};

}  // namespace weir::streams
