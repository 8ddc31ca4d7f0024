#include "streams/src/runtime/task_manager.hpp"

#include <algorithm>

namespace weir::streams {
namespace {

/// For the whole instance, on top of its stores' own allowances. It keeps short changelogs from forcing many commits.
constexpr std::int64_t base_replay_allowance = 25'000;

}  // namespace

TaskManager::TaskManager(const ThreadServices& services)
    : services_(services),
      start_patience_(services.instance.config.task_timeout),
      cache_budget_(share_of(services.instance.config.statestore_cache_max_bytes)),
      global_views_(services.instance.globals, cache_budget_,
                    [this](const Error& error) { services_.collector.doom(error); }) {}

TaskManager::~TaskManager() { suspend_quietly(); }

template <class Action>
void TaskManager::for_each_running(Action action) {
  for (auto& [id, task] : tasks_) {
    if (task.status() == TaskStatus::running) action(task);
  }
}

std::map<TaskId, std::int64_t> TaskManager::offset_sums() const {
  auto sums = services_.instance.registry.offset_sums();
  for (auto& [id, sum] : sums) {
    const auto task = tasks_.find(id);
    if (task != tasks_.end() && task->second.status() == TaskStatus::running) sum = running_offset_sum;
  }
  return sums;
}

void TaskManager::assign(const std::vector<TaskWithPartitions>& assignment) {
  for (const auto& assigned : assignment) {
    StreamTask& task =
        tasks_.try_emplace(assigned.id, assigned.id, services_, cache_budget_, global_views_).first->second;
    for (const auto& partition : assigned.partitions) {
      task.add_partition(partition);
      owners_[partition] = &task;
    }
  }
}

void TaskManager::pause_waiting_tasks() {
  for (const auto& [id, task] : tasks_) {
    if (task.status() != TaskStatus::running) services_.consumer.pause(task.partitions()).value();
  }
}

bool TaskManager::start_restored_tasks(const Now& now) {
  bool all_restored = true;
  std::vector<StreamTask*> restored;
  Partitions partitions;
  for (auto& [id, task] : tasks_) {
    if (task.status() == TaskStatus::running) continue;
    if (task.restore(now.steady)) {
      restored.push_back(&task);
      std::ranges::copy(task.partitions(), std::back_inserter(partitions));
    } else {
      all_restored = false;
    }
  }
  if (restored.empty()) return all_restored;
  // Reading the offsets may wait out the last owner's transaction, for longer than ours may stay open.
  if (services_.collector.is_transactional() && !commit()) return false;

  const auto committed = services_.consumer.committed(partitions, services_.instance.stop);
  if (!committed) {
    if (services_.instance.stop.stop_requested()) return false;
    const Error error = committed.error().with_context("cannot read the committed offsets");
    if (!start_patience_.tolerates(error, now.steady)) throw Exception(error);
    services_.log.warn("{}", error.message());
    return false;
  }
  start_patience_.note_progress();
  for (StreamTask* task : restored) task->start(*committed, now);
  return all_restored;
}

void TaskManager::add(const Fetched& fetched) {
  for (const PartitionRecords& records : fetched.partitions) {
    const auto owner = owners_.find(records.partition);
    if (owner == owners_.end()) {
      throw Exception(Error(ErrorCode::assignment_failed, "a partition was assigned without a task that reads it")
                          .with_partition(records.partition));
    }
    owner->second->add(records, fetched.owner);
  }
}

void TaskManager::resume_drained_partitions() {
  for_each_running([](StreamTask& task) { task.resume_drained_partitions(); });
}

void TaskManager::refresh_lags() {
  for_each_running([](StreamTask& task) { task.refresh_lags(); });
}

void TaskManager::keep_serving_queries() {
  const auto deadline = client::after(client::Clock::now(), services_.instance.config.consumer.max_poll_interval);
  for (auto& [id, task] : tasks_) task.serve_queries_until(deadline);
}

std::size_t TaskManager::process(std::size_t limit, const Now& now) {
  cache_budget_.set_limit(share_of(services_.instance.config.statestore_cache_max_bytes));
  std::size_t processed = 0;
  for_each_running([&](StreamTask& task) { processed += task.process(limit, now); });
  if (services_.meter != nullptr) services_.meter->on_processed(processed);
  return processed;
}

bool TaskManager::punctuate(const Now& now) {
  bool fired = false;
  for_each_running([&](StreamTask& task) { fired |= task.punctuate(now); });
  return fired;
}

bool TaskManager::commit_needed() const {
  return std::ranges::any_of(tasks_, [](const auto& entry) { return entry.second.commit_needed(); });
}

bool TaskManager::commit_requested() const {
  auto allowance = static_cast<std::int64_t>(share_of(base_replay_allowance));
  for (const auto& [id, task] : tasks_) {
    if (task.commit_requested()) return true;
    allowance += task.replay_allowance();
  }
  return allowance < 0;
}

bool TaskManager::stores_are_full() const {
  std::size_t bytes = 0;
  for (const auto& [id, task] : tasks_) bytes += task.uncommitted_bytes();
  return bytes > share_of(services_.instance.config.statestore_uncommitted_max_bytes);
}

Result<void> TaskManager::commit() {
  if (!commit_needed()) return {};
  const client::Time start = client::Clock::now();
  for (auto& [id, task] : tasks_) task.flush();
  // Before the offsets: once the group has taken them, the tasks' next owner must find all records in the logs.
  services_.errors.flush();
  Offsets offsets;
  for (auto& [id, task] : tasks_) {
    if (auto collected = task.collect_offsets(offsets); !collected) return collected;
  }
  if (auto committed = services_.collector.commit(offsets, services_.consumer); !committed) return committed;
  for (auto& [id, task] : tasks_) task.on_committed(offsets);
  if (RepartitionPurger* purger = services_.instance.purger) purger->note_committed(offsets);
  if (services_.meter != nullptr) services_.meter->on_commit(start);
  return {};
}

Result<void> TaskManager::revoke(std::span<const TopicPartition> partitions) {
  const auto is_revoked = [&](const TopicPartition& partition) {
    return std::ranges::count(partitions, partition) > 0;
  };
  for (auto& [id, task] : tasks_) {
    if (!std::ranges::all_of(task.partitions(), is_revoked)) continue;
    task.flush();
    task.suspend().value();
  }
  auto committed = commit();
  for (const auto& partition : partitions) {
    if (auto owner = owners_.extract(partition)) owner.mapped()->remove_partition(partition);
  }
  std::erase_if(tasks_, [](const auto& entry) { return entry.second.partitions().empty(); });
  return committed;
}

void TaskManager::suspend_all() {
  for (auto& [id, task] : tasks_) {
    task.flush();
    task.suspend().value();
  }
  pause_waiting_tasks();
}

void TaskManager::discard_all() {
  suspend_quietly();
  // What is still on its way must land before the next owner restores, and not on top of what that one writes.
  services_.collector.settle();
  services_.errors.discard();
  owners_.clear();
  tasks_.clear();
}

void TaskManager::suspend_quietly() {
  for (auto& [id, task] : tasks_) {
    if (auto suspended = task.suspend(); !suspended) services_.log.warn("{}", suspended.error().message());
  }
}

std::size_t TaskManager::share_of(std::int64_t bytes) const {
  const InstanceServices& instance = services_.instance;
  const std::int32_t threads = instance.stream_thread_count != nullptr ? instance.stream_thread_count->load()
                                                                       : instance.config.num_stream_threads;
  return bytes == 0 ? 0 : static_cast<std::size_t>(std::max<std::int64_t>(bytes / std::max(threads, 1), 1));
}

}  // namespace weir::streams
