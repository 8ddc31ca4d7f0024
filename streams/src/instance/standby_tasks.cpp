#include "streams/src/instance/standby_tasks.hpp"

#include <algorithm>

namespace weir::streams {

void StandbyTasks::assign(const std::vector<TaskId>& tasks) {
  std::erase_if(tasks_, [&](const auto& entry) {
    const auto& [task, following] = entry;
    if (std::ranges::count(tasks, task) > 0) return false;
    if (following) following->cancelled = true;
    log_.info("standby task {} ends", to_string(task));
    return true;
  });
  for (const TaskId task : tasks) tasks_.try_emplace(task);
}

void StandbyTasks::maintain() {
  for (auto& [task, following] : tasks_) {
    if (!following) following = start(task);
    if (following && following->done && following->error) {
      throw Exception(following->error->with_context("cannot update standby task " + to_string(task)));
    }
  }
}

std::shared_ptr<Restoration> StandbyTasks::start(TaskId task) {
  const StateLease state = instance_.registry.try_lease(task);
  if (!state) return nullptr;
  log_.info("standby task {} starts", to_string(task));
  return instance_.restorer.follow(task, state, open_for_restore(*state, task, instance_));
}

}  // namespace weir::streams
