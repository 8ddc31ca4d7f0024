#include "assignor/src/task/census.hpp"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

namespace weir::assignor {
namespace {

/// `instance` must be the latest so far.
Census::Copy& last_copy(Census::Task& task, std::size_t instance) {
  if (task.copies.empty() || task.copies.back().instance != instance) {
    task.copies.push_back({.instance = instance, .lag = task.info->changelog_size});
  }
  return task.copies.back();
}

}  // namespace

Census::Census(const streams::ApplicationState& state) : config(state.config), lags_known(state.lags_known) {
  absl::flat_hash_map<streams::TaskId, Task*> by_id;
  tasks.reserve(state.tasks.size());
  for (const streams::TaskInfo& info : state.tasks) {
    tasks.push_back({.info = &info, .weight = std::max<std::int64_t>(std::ssize(info.partitions), 1)});
    by_id[info.id] = &tasks.back();
  }
  const auto find = [&by_id](const streams::TaskId& id) {
    const auto found = by_id.find(id);
    return found == by_id.end() ? nullptr : found->second;
  };

  for (const streams::InstanceInfo& info : state.instances) {
    if (info.threads.empty()) continue;
    const std::size_t instance = instances.size();
    instances.push_back({threads.size(), threads.size() + info.threads.size()});
    for (const auto& [id, lag] : info.lags) {
      Task* task = find(id);
      if (task != nullptr && task->info->logged && lag < task->info->changelog_size) {
        last_copy(*task, instance).lag = std::max<std::int64_t>(lag, 0);
      }
    }
    for (const streams::ThreadInfo& thread : info.threads) {
      for (const auto& [id, role] : thread.previous_tasks) {
        Task* task = find(id);
        if (task == nullptr) continue;
        if (role == streams::TaskRole::active && task->owner == nobody) task->owner = threads.size();
        if (task->info->logged) last_copy(*task, instance).thread = threads.size();
      }
      threads.push_back({&thread, instance});
    }
  }
}

Census::Copy Census::copy_at(std::size_t task, std::size_t instance) const {
  const std::vector<Copy>& copies = tasks[task].copies;
  const auto found = std::ranges::lower_bound(copies, instance, {}, &Copy::instance);
  if (found != copies.end() && found->instance == instance) return *found;
  return {.instance = instance, .lag = tasks[task].info->changelog_size};
}

std::int64_t Census::distance(const Copy& copy) const {
  return lags_known && copy.lag <= config.acceptable_recovery_lag ? 0 : copy.lag;
}

bool Census::is_ready(std::size_t task, std::size_t from, std::size_t to) const {
  if (from == to || !tasks[task].info->logged) return true;
  return lags_known && distance(copy_at(task, to)) <= distance(copy_at(task, from));
}

}  // namespace weir::assignor
