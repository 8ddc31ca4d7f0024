#pragma once

#include <map>
#include <memory>
#include <vector>

#include "streams/src/task/stream_task.hpp"

namespace weir::streams {

/// A thread's standby tasks. Each has the restorer feed a task's stores, and runs no processors. Its state stays in
/// the registry when it ends, for whichever thread takes the task next. Failures are thrown.
class StandbyTasks {
 public:
  /// The arguments must outlive this.
  StandbyTasks(const InstanceServices& instance, const client::Logger& log) : instance_(instance), log_(log) {}
  StandbyTasks(const StandbyTasks&) = delete;
  StandbyTasks& operator=(const StandbyTasks&) = delete;
  ~StandbyTasks() { assign({}); }

  /// Ends those that are not among `tasks`.
  void assign(const std::vector<TaskId>& tasks);
  /// Starts those whose state has become free, and looks for failures. It does not wait.
  void maintain();
  std::size_t size() const { return tasks_.size(); }

 private:
  std::shared_ptr<Restoration> start(TaskId task);

  const InstanceServices& instance_;
  const client::Logger& log_;
  /// Null while another thread holds the state.
  std::map<TaskId, std::shared_ptr<Restoration>> tasks_;
};

}  // namespace weir::streams
