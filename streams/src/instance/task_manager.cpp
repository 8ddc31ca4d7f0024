#include "streams/src/instance/task_manager.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/host.hpp"
#include "protocol/src/invariant.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/query/query_directory.hpp"

namespace weir::streams {
namespace {

/// For the whole instance, on top of its stores' own allowances. It keeps short changelogs from forcing many commits.
constexpr std::int64_t base_replay_allowance = 25'000;
constexpr client::Millis slow_cache_flush{1'000};

/// Where each input that has delivered anything would go on.
PartitionOffsets resume_offsets(const StreamTask& task) {
  PartitionOffsets offsets;
  for (const auto& [partition, input] : task.inputs()) {
    if (const auto point = input.queue.resume_point()) offsets[partition] = point->offset;
  }
  return offsets;
}

PartitionOffsets uncommitted_offsets(const StreamTask& task) {
  PartitionOffsets offsets = resume_offsets(task);
  std::erase_if(offsets,
                [&](const auto& each) { return task.inputs().at(each.first).committed_offset == each.second; });
  return offsets;
}

}  // namespace

TaskManager::TaskManager(const ThreadServices& services, SlowWork* slow_work, client::Millis slice)
    : services_(services),
      slow_work_(slow_work),
      slice_(services.instance.environment, slice),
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

template <class Action>
void TaskManager::take_turns(TaskId& first, Action action) {
  slice_.begin();
  auto next = tasks_.lower_bound(first);
  for (std::size_t turn = 0; turn < tasks_.size(); ++turn, ++next) {
    if (next == tasks_.end()) next = tasks_.begin();
    if (turn > 0 && slice_.is_over()) {
      first = next->first;
      return;
    }
    if (next->second.status() == TaskStatus::running) action(next->second);
  }
}

template <class Work, class Describe>
client::Duration TaskManager::timed(Work work, Describe describe) {
  const client::Time start = slice_.last_look();
  const auto finish = [&] {
    const client::Duration duration = slice_.look() - start;
    if (slow_work_ != nullptr && slow_work_->is_slow(duration)) {
      SlowWork::Step step = describe();
      step.duration = std::chrono::duration_cast<client::Millis>(duration);
      slow_work_->note(std::move(step));
    }
    return duration;
  };
  try {
    work();
  } catch (...) {
    // It may be a send that finds the transaction gone.
    finish();
    throw;
  }
  return finish();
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

void TaskManager::hold_input() {
  is_input_held_ = true;
  for_each_running([&](const StreamTask& task) { services_.consumer.pause(task.partitions()).value(); });
}

void TaskManager::release_input() {
  if (!std::exchange(is_input_held_, false)) return;
  for_each_running([&](const StreamTask& task) {
    for (const auto& [partition, input] : task.inputs()) {
      if (!input.paused) services_.consumer.resume({partition}).value();
    }
  });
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
  if (!std::ranges::all_of(restored, &StreamTask::refill_changelogs)) return false;

  const auto committed = services_.consumer.start_offsets(partitions, services_.instance.stop);
  if (!committed) {
    if (services_.instance.stop.stop_requested()) return false;
    if (committed.error().code() == ErrorCode::rebalance_in_progress) return false;
    const Error error = committed.error().with_context("cannot read the committed offsets");
    if (!start_patience_.tolerates(error, now.steady)) throw Exception(error);
    services_.log.warn("{}", error.message());
    return false;
  }
  start_patience_.note_progress();
  for (StreamTask* task : restored) {
    if (QueryDirectory* queries = services_.instance.queries) {
      queries->set_lease(task->context().id, services_.consumer.lease());
    }
    task->start(*committed, now);
  }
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
  if (is_input_held_) return;
  for_each_running([](StreamTask& task) { task.resume_drained_partitions(); });
}

void TaskManager::refresh_lags() {
  for_each_running([](StreamTask& task) { task.refresh_lags(); });
}

void TaskManager::keep_serving_queries() {
  const auto deadline = client::after(client::host().now(), max_poll_interval_of(services_.instance.config));
  for (auto& [id, task] : tasks_) task.serve_queries_until(deadline);
}

std::size_t TaskManager::process(std::size_t limit, const Now& now) {
  cache_budget_.set_limit(share_of(services_.instance.config.statestore_cache_max_bytes));
  std::size_t processed = 0;
  take_turns(first_to_process_, [&](StreamTask& task) { processed += process(task, limit, now); });
  if (services_.meter != nullptr) services_.meter->on_processed(processed);
  return processed;
}

std::size_t TaskManager::process(StreamTask& task, std::size_t limit, const Now& now) {
  const bool is_replaying = slow_work_ != nullptr && slow_work_->is_replaying(task);
  const PartitionOffsets before = is_replaying ? resume_offsets(task) : PartitionOffsets();
  std::size_t processed = 0;
  timed([&] { processed = task.process(is_replaying ? 1 : limit, now, slice_); },
        [&] {
          SlowWork::Step step{SlowWork::Kind::records, task.context().id, {}, uncommitted_offsets(task)};
          const PartitionOffsets after = resume_offsets(task);
          for (const auto& [partition, offset] : before) {
            if (after.at(partition) != offset) step.record.emplace(partition, offset);
          }
          return step;
        });
  return processed;
}

bool TaskManager::punctuate(const Now& now) {
  bool any_fired = false;
  take_turns(first_to_punctuate_, [&](StreamTask& task) {
    const TaskId id = task.context().id;
    bool fired = false;
    const client::Duration duration =
        timed([&] { fired = task.punctuate(now); }, [&] { return SlowWork::Step{SlowWork::Kind::punctuation, id}; });
    // Either a punctuator was quick, or the time went on something else, such as a pause of the process.
    if (slow_work_ != nullptr && fired != slow_work_->is_slow(duration)) slow_work_->acquit_punctuators(id);
    any_fired |= fired;
  });
  return any_fired;
}

bool TaskManager::commit_needed() const {
  return std::ranges::any_of(tasks_, [](const auto& entry) { return entry.second.commit_needed(); });
}

bool TaskManager::has_uncommitted_input() const {
  return std::ranges::any_of(tasks_, [](const auto& entry) { return !uncommitted_offsets(entry.second).empty(); });
}

bool TaskManager::are_caught_up() const {
  for (const auto& [id, task] : tasks_) {
    if (task.status() != TaskStatus::running || task.commit_needed()) return false;
    for (const auto& [partition, input] : task.inputs()) {
      if (!input.queue.empty() || services_.consumer.current_lag(partition) != 0) return false;
    }
  }
  return true;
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
  if (auto earlier = commit_sealed(); !earlier || !commit_needed()) return earlier;
  if (auto sealed = seal(); !sealed) return sealed;
  return commit_sealed();
}

Result<void> TaskManager::seal() {
  invariant(!sealed_, "a thread has one commit under way at most");
  Sealed work{.started = client::host().now()};
  const auto flush_caches = [&] {
    for (auto& [id, task] : tasks_) task.flush();
  };
  slice_.look();
  are_caches_slow_ = timed(flush_caches, [] { return SlowWork::Step{SlowWork::Kind::caches}; }) >= slow_cache_flush;
  // Before the offsets: once the group has taken them, the tasks' next owner must find all records in the logs.
  timed([&] { services_.errors.flush(); }, [] { return SlowWork::Step{SlowWork::Kind::deliveries}; });
  for (auto& [id, task] : tasks_) {
    if (auto collected = task.collect_offsets(work.offsets); !collected) return collected;
  }
  services_.collector.throw_if_failed();
  for (auto& [id, task] : tasks_) task.seal();
  sealed_ = std::move(work);
  if (slow_work_ != nullptr) slow_work_->on_sealed();
  return {};
}

Result<void> TaskManager::commit_sealed() {
  if (!sealed_) return {};
  Result<void> committed;
  if (services_.collector.is_transactional()) {
    committed = services_.collector.commit(sealed_->offsets, services_.consumer);
  } else if (!sealed_->offsets.empty()) {
    // All that they cover is delivered, whatever has become of later records.
    committed = services_.consumer.commit(sealed_->offsets, services_.instance.abort);
  }
  if (committed) promote();
  return committed;
}

void TaskManager::promote() {
  const Sealed work = std::exchange(sealed_, std::nullopt).value();
  for (auto& [id, task] : tasks_) task.promote(work.offsets);
  if (slow_work_ != nullptr) slow_work_->on_committed();
  if (RepartitionPurger* purger = services_.instance.purger) purger->note_committed(work.offsets);
  if (services_.meter != nullptr) services_.meter->on_commit(work.started);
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
    if (sealed_) sealed_->offsets.erase(partition);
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
  sealed_.reset();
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
