#include "streams/src/instance/task_manager.hpp"

#include <algorithm>
#include <set>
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
constexpr client::Millis longest_task_sleep{100};
constexpr client::Millis shortest_task_sleep{10};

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

TaskManager::TaskManager(const ThreadServices& services, SlowWork* slow_work, client::Millis slice,
                         std::size_t queue_bytes)
    : services_(services),
      slow_work_(slow_work),
      slice_(services.instance.environment, slice),
      start_patience_(services.instance.config.task_timeout),
      cache_budget_(share_of(services.instance.config.statestore_cache_max_bytes)),
      global_views_(services.instance.globals, cache_budget_,
                    [this](const Error& error) { services_.collector.doom(error); }),
      queue_memory_(queue_bytes) {
  apply_limits();
}

TaskManager::~TaskManager() { suspend_quietly(); }

template <class Action>
void TaskManager::for_each_running(Action action) {
  for (auto& [id, task] : tasks_) {
    if (task.status() == TaskStatus::running) action(task);
  }
}

template <class Action>
void TaskManager::take_turns(TaskSet& waiting, std::size_t& first, Action action) {
  slice_.begin();
  bool has_begun = false;
  for (const auto& [from, to] : {std::pair(first, by_place_.size()), std::pair(std::size_t{0}, first)}) {
    for (std::size_t place = waiting.next(from); place < to; place = waiting.next(place + 1)) {
      if (std::exchange(has_begun, true) && (slice_.is_over() || load_.is_full())) {
        first = place;
        return;
      }
      waiting.erase(place);
      StreamTask& task = *by_place_[place];
      if (task.status() != TaskStatus::running) continue;
      task.refresh_lags(polls_);
      action(task, place);
    }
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
  const TaskBudgets budgets{cache_budget_, load_, queue_memory_};
  for (const auto& assigned : assignment) {
    StreamTask& task = tasks_.try_emplace(assigned.id, assigned.id, services_, budgets, global_views_).first->second;
    for (const auto& partition : assigned.partitions) task.add_partition(partition);
  }
  renumber();
}

void TaskManager::renumber() {
  by_place_.clear();
  owners_.clear();
  agenda_ = TaskAgenda(tasks_.size());
  load_.is_commit_requested = false;
  for (auto& [id, task] : tasks_) {
    const std::size_t place = by_place_.size();
    by_place_.push_back(&task);
    for (const auto& [partition, input] : task.inputs()) owners_[partition] = place;
    agenda_.wake(place);
    agenda_.to_regulate.insert(place);
    agenda_.to_cut.insert(place);
    load_.is_commit_requested |= task.commit_requested();
  }
  queue_memory_.set_input_count(owners_.size());
  next_query_renewal_ = {};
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
  wake_all();
  return all_restored;
}

void TaskManager::add(const Fetched& fetched) {
  if (fetched.partitions.empty()) return;
  const std::shared_ptr<const void> loan = queue_memory_.borrow(fetched);
  for (const PartitionRecords& records : fetched.partitions) {
    const auto owner = owners_.find(records.partition);
    if (owner == owners_.end()) {
      throw Exception(Error(ErrorCode::assignment_failed, "a partition was assigned without a task that reads it")
                          .with_partition(records.partition));
    }
    const std::size_t place = owner->second;
    by_place_[place]->add(records, loan);
    agenda_.wake(place);
    agenda_.to_regulate.insert(place);
    agenda_.to_cut.insert(place);
  }
}

void TaskManager::regulate_input() {
  if (is_input_held_) return;
  if (queue_memory_.needs_cut()) {
    agenda_.to_regulate.insert_all(agenda_.to_cut);
    agenda_.to_cut.drain([&](std::size_t place) { by_place_[place]->cut_queues(); });
    queue_memory_.note_cut();
  }
  agenda_.to_regulate.drain([&](std::size_t place) {
    if (by_place_[place]->status() == TaskStatus::running) by_place_[place]->regulate_input();
  });
}

void TaskManager::note_poll(client::Time now) {
  const InstanceServices& instance = services_.instance;
  if (now >= next_wake_of_all_) {
    next_wake_of_all_ = client::after(now, std::clamp(instance.config.poll, shortest_task_sleep, longest_task_sleep));
    return wake_all();
  }
  ++polls_;
  agenda_.wake(agenda_.awaiting_news);
  if (agenda_.fed.empty()) return;
  const auto latest = instance.environment.progress(instance.plan);
  if (std::exchange(progress_, latest) != latest) agenda_.wake(agenda_.fed);
}

void TaskManager::wake_all() {
  ++polls_;
  for (std::size_t place = 0; place < by_place_.size(); ++place) {
    StreamTask& task = *by_place_[place];
    if (task.status() != TaskStatus::running) continue;
    task.refresh_lags(polls_);
    agenda_.wake(place);
  }
}

void TaskManager::reschedule(std::size_t place) {
  const StreamTask& task = *by_place_[place];
  if (task.must_punctuate()) agenda_.to_punctuate.insert(place);
  agenda_.awaiting_news.assign(place, task.awaits_news());
  agenda_.fed.assign(place, task.is_fed());
  agenda_.timers.set(place, task.context().by_wall_clock.next_due());
}

// Not at every poll, so the deadline may be a little early.
void TaskManager::keep_serving_queries() {
  const client::Time now = client::host().now();
  if (now < next_query_renewal_) return;
  const client::Millis interval = max_poll_interval_of(services_.instance.config);
  next_query_renewal_ = client::after(now, std::min(interval / 64, longest_task_sleep));
  for (StreamTask* task : by_place_) task->serve_queries_until(client::after(now, interval));
}

void TaskManager::apply_limits() {
  const Config& config = services_.instance.config;
  const std::size_t cache = share_of(config.statestore_cache_max_bytes);
  const std::size_t uncommitted = share_of(config.statestore_uncommitted_max_bytes);
  cache_budget_.set_limit(cache);
  // The commit that full stores lead to begins by flushing the caches into them.
  load_.max_bytes = uncommitted - std::min(cache, uncommitted / 2);
}

std::size_t TaskManager::process(std::size_t limit, const Now& now) {
  apply_limits();
  std::size_t processed = 0;
  take_turns(agenda_.to_process, first_to_process_, [&](StreamTask& task, std::size_t place) {
    const std::size_t count = task.has_records() ? process(task, limit, now) : 0;
    if (task.has_records() && (count > 0 || task.must_punctuate())) agenda_.to_process.insert(place);
    if (count > 0) {
      agenda_.to_punctuate.insert(place);
      agenda_.to_regulate.insert(place);
    }
    reschedule(place);
    processed += count;
  });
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
  agenda_.timers.ring(now.wall, agenda_.to_punctuate);
  take_turns(agenda_.to_punctuate, first_to_punctuate_, [&](StreamTask& task, std::size_t place) {
    const TaskId id = task.context().id;
    bool fired = false;
    const client::Duration duration =
        timed([&] { fired = task.punctuate(now); }, [&] { return SlowWork::Step{SlowWork::Kind::punctuation, id}; });
    // Either a punctuator was quick, or the time went on something else, such as a pause of the process.
    if (slow_work_ != nullptr && fired != slow_work_->is_slow(duration)) slow_work_->acquit_punctuators(id);
    any_fired |= fired;
    if (fired && task.has_records()) agenda_.to_process.insert(place);
    reschedule(place);
  });
  has_more_to_punctuate_ = !agenda_.to_punctuate.empty();
  return any_fired;
}

bool TaskManager::commit_needed() const {
  for (std::size_t asked = 0; asked < by_place_.size(); ++asked, ++likely_uncommitted_) {
    if (likely_uncommitted_ >= by_place_.size()) likely_uncommitted_ = 0;
    if (by_place_[likely_uncommitted_]->commit_needed()) return true;
  }
  return false;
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
  return load_.is_commit_requested ||
         load_.replay_allowance + static_cast<std::int64_t>(share_of(base_replay_allowance)) < 0;
}

Result<void> TaskManager::commit() {
  if (auto earlier = commit_sealed(); !earlier || !commit_needed()) return earlier;
  if (auto sealed = seal(); !sealed) return sealed;
  return commit_sealed();
}

void TaskManager::flush() {
  for (std::size_t place = 0; place < by_place_.size(); ++place) {
    StreamTask& task = *by_place_[place];
    task.flush();
    if (task.status() != TaskStatus::running || !(task.has_more() || task.commit_needed())) continue;
    // The flush may have moved its time on.
    agenda_.to_punctuate.insert(place);
    has_more_to_punctuate_ |= task.has_more();
  }
}

Result<void> TaskManager::seal() {
  invariant(!sealed_, "a thread has one commit under way at most");
  Sealed work{.started = client::host().now()};
  slice_.look();
  are_caches_slow_ = timed([&] { flush(); }, [] { return SlowWork::Step{SlowWork::Kind::caches}; }) >= slow_cache_flush;
  // Before the offsets: once the group has taken them, the tasks' next owner must find all records in the logs.
  timed([&] { services_.errors.flush(); }, [] { return SlowWork::Step{SlowWork::Kind::deliveries}; });
  for (auto& [id, task] : tasks_) {
    if (!task.commit_needed()) continue;
    work.tasks.push_back(id);
    if (auto collected = task.collect_offsets(work.offsets); !collected) return collected;
  }
  services_.collector.throw_if_failed();
  for (const TaskId id : work.tasks) tasks_.at(id).seal();
  load_.is_commit_requested = false;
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
  for (const TaskId id : work.tasks) {
    if (const auto task = tasks_.find(id); task != tasks_.end()) task->second.promote(work.offsets);
  }
  if (slow_work_ != nullptr) slow_work_->on_committed();
  if (RepartitionPurger* purger = services_.instance.purger) purger->note_committed(work.offsets);
  if (services_.meter != nullptr) services_.meter->on_commit(work.started);
}

Result<void> TaskManager::revoke(std::span<const TopicPartition> partitions) {
  const std::set<TopicPartition> revoked(partitions.begin(), partitions.end());
  const auto is_revoked = [&](const TopicPartition& partition) { return revoked.contains(partition); };
  for (auto& [id, task] : tasks_) {
    if (!std::ranges::all_of(task.partitions(), is_revoked)) continue;
    task.flush();
    task.suspend().value();
  }
  auto committed = commit();
  for (const auto& partition : partitions) {
    if (auto owner = owners_.extract(partition)) by_place_[owner.mapped()]->remove_partition(partition);
    if (sealed_) sealed_->offsets.erase(partition);
  }
  std::erase_if(tasks_, [](const auto& entry) { return entry.second.partitions().empty(); });
  renumber();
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
  tasks_.clear();
  renumber();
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
