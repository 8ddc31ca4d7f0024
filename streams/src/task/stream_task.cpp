#include "streams/src/task/stream_task.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "protocol/src/invariant.hpp"
#include "streams/src/ports/progress.hpp"
#include "streams/src/query/query_directory.hpp"
#include "streams/src/task/time/lost_commit.hpp"

namespace weir::streams {
namespace {

/// For a store whose task does not run here, or not yet.
std::function<Timestamp()> committed_expiry_limit(TaskId id, const detail::StoreSpec& store,
                                                  const InstanceServices& instance) {
  return [id, &store, &plan = instance.plan, &environment = instance.environment] {
    const auto progress = environment.progress(plan);
    if (!progress) return no_timestamp;
    const auto task = progress->tasks.find(id);
    return task == progress->tasks.end() ? no_timestamp : task->second.expiry_limit(store);
  };
}

bool is_repartition_topic(const Subtopology& subtopology, const std::string& topic) {
  return std::ranges::any_of(subtopology.nodes, [&](const detail::NodeSpec& node) {
    return node.repartition && node.topics.front() == topic;
  });
}

}  // namespace

const Subtopology& subtopology_of(TaskId id, const Plan& plan) {
  if (id.subtopology >= 0 && id.subtopology < std::ssize(plan.subtopologies)) return plan.subtopologies[id.subtopology];
  throw Exception({ErrorCode::assignment_failed,
                   fmt::format("there is no task {}; all instances must run the same topology", to_string(id))});
}

Restorer::Stores open_for_restore(TaskState& state, TaskId id, const InstanceServices& instance) {
  const Subtopology& subtopology = subtopology_of(id, instance.plan);
  state.open(subtopology.stores);
  Restorer::Stores logged;
  for (const auto& store : subtopology.stores) {
    CommittedStore& committed = state.at(store.spec.name);
    if (store.changelog.empty()) {
      committed.reset();
    } else {
      logged[{store.changelog, id.partition}] = &committed;
      if (store.spec.layout.is_clocked) committed.expire_by(committed_expiry_limit(id, store.spec, instance));
    }
  }
  return logged;
}

StreamTask::StreamTask(TaskId id, const ThreadServices& services, const TaskBudgets& budgets,
                       const GlobalViews& globals)
    : services_(services),
      cache_budget_(budgets.caches),
      load_(budgets.uncommitted),
      subtopology_(subtopology_of(id, services.instance.plan)),
      context_{.application_id = services.instance.config.application_id, .id = id, .global_stores = &globals},
      ceiling_([&environment = services.instance.environment] { return environment.now().wall; },
               services.instance.config.max_timestamp_ahead),
      graph_(subtopology_, context_, services.collector, services.errors),
      group_({services.instance.plan, subtopology_, ceiling_, services.consumer, budgets.queues,
              [&environment = services.instance.environment] { return environment.request_look(); }},
             services.instance.config.max_task_idle),
      time_(services.instance.plan, subtopology_, group_, ceiling_, context_.wall_clock_time) {
  context_.time = &time_;
  context_.load = &load_;
}

StreamTask::~StreamTask() {
  invariant(status_ == TaskStatus::suspended, "a task is suspended before it is closed");
  move_to(TaskStatus::closed);
  if (state_) keep_last_commit(*state_, {.processors = committed_metadata_});
  if (services_.meter != nullptr) services_.meter->collect(context_);
}

Partitions StreamTask::partitions() const {
  Partitions partitions;
  for (const auto& [partition, input] : group_.inputs()) partitions.push_back(partition);
  return partitions;
}

void StreamTask::add_partition(const TopicPartition& partition) {
  if (group_.inputs().contains(partition)) return;
  group_.add_partition(partition, graph_.source_of(partition.topic));
  is_fed_ = is_fed_ || group_.inputs().at(partition).time;
  time_.on_inputs_changed();
}

void StreamTask::remove_partition(const TopicPartition& partition) {
  group_.remove_partition(partition);
  time_.on_inputs_changed();
}

bool StreamTask::restore(client::Time now) {
  if (status_ == TaskStatus::created) {
    state_ = services_.instance.registry.try_lease(context_.id);
    if (!state_) {
      note_wait_for_state(now);
      return false;
    }
    move_to(TaskStatus::restoring);
    const Restorer::Stores logged = open_for_restore(*state_, context_.id, services_.instance);
    if (!logged.empty()) restoration_ = services_.instance.restorer.restore(context_.id, state_, logged);
  }
  if (status_ != TaskStatus::restoring || (restoration_ && !restoration_->done)) return false;
  if (restoration_ && restoration_->error) {
    throw Exception(restoration_->error->with_context("cannot restore task " + to_string(context_.id)));
  }
  return true;
}

// The task's inputs are paused meanwhile, so the consumer sees no stall.
void StreamTask::note_wait_for_state(client::Time now) {
  const client::Millis patience = services_.instance.config.client.request_timeout;
  if (!state_overdue_) state_overdue_ = client::after(now, patience);
  if (now < *state_overdue_) return;
  state_overdue_ = client::never;
  services_.log.warn("no progress for {} ms on task {}: another thread still holds its state, perhaps in a processor",
                     patience.count(), to_string(context_.id));
}

void StreamTask::start(const Offsets& committed, const Now& now) {
  CommittedTimes times = load_committed(committed);
  const bool has_lost_commit = restoration_ && times.is_empty();
  if (has_lost_commit) {
    if (const auto last = recall_last_commit(*state_, *restoration_)) take_in(*last, times);
  }
  time_.load(times, context_.metadata);
  context_.stream_time = time_.stream_time();
  const bool update_copies = services_.instance.config.processing_exception_handler.always() != Handling::fail;
  for (const auto& store : subtopology_.stores) {
    context_.stores[store.spec.name] =
        &stores_.open(store.spec, state_->at(store.spec.name), changelog_of(store),
                      {services_.collector, cache_budget_, context_.timestamp, update_copies, &load_});
  }
  changelogs_.start(restoration_.get(), partitions(), committed);
  context_.timestamp = context_.wall_clock_time = now.wall;
  idle_progress_ = IdleProgress(now.wall);
  try {
    graph_.init();
  } catch (...) {
    rethrow_failure();
  }
  time_.connect();
  store_expiry_.open(time_, subtopology_, context_.id.partition, *state_, times, services_.instance.config);
  if (has_lost_commit) recover_clocks_from_stores();
  context_.stream_time = time_.stream_time();
  committed_metadata_ = metadata_to_commit();
  services_.consumer.resume(partitions()).value();
  move_to(TaskStatus::running);
  serve_queries();
}

void StreamTask::serve_queries() {
  if (services_.instance.queries == nullptr || subtopology_.stores.empty()) return;
  ServedState::Stores stores;
  for (const auto& store : subtopology_.stores) stores[store.spec.name] = &state_->at(store.spec.name);
  served_->serve(std::move(stores));
  services_.instance.queries->add(context_.id, served_);
}

CommittedTimes StreamTask::load_committed(const Offsets& committed) {
  CommittedTimes times;
  for (auto& [partition, input] : group_.inputs()) {
    const auto found = committed.find(partition);
    if (found == committed.end()) {
      // Whatever auto.offset.reset says: these records are the application's own work in progress.
      if (is_repartition_topic(subtopology_, partition.topic))
        services_.consumer.seek_to_beginning({partition}).value();
      continue;
    }
    OffsetMetadata metadata = decode_offset_metadata(found->second.metadata);
    // Java and release 0.1 take in any timestamp.
    if (!ceiling_.admits(metadata.partition_time)) metadata.partition_time = no_timestamp;
    take_in(metadata, times);
    input.committed_offset = found->second.offset;
    input.queue.raise_partition_time(metadata.partition_time);
  }
  return times;
}

void StreamTask::take_in(const OffsetMetadata& metadata, CommittedTimes& times) {
  times.add(metadata);
  for (const auto& [key, value] : metadata.processors) {
    if (is_time_key(key)) continue;
    std::int64_t& merged = context_.metadata.try_emplace(key, value).first->second;
    merged = std::max(merged, value);
  }
}

void StreamTask::recover_clocks_from_stores() {
  for (const PlannedStore& store : subtopology_.stores) {
    if (!store.spec.layout.is_clocked) continue;
    time_.recover(store.spec, latest_timestamp_in(state_->at(store.spec.name), store.spec.layout));
  }
}

void StreamTask::regulate_input() {
  group_.regulate(static_cast<std::size_t>(services_.instance.config.buffered_records_per_partition));
}

std::size_t StreamTask::process(std::size_t limit, const Now& now, TimeSlice& slice) {
  context_.wall_clock_time = now.wall;
  if (is_fed_ && !progress_) follow_upstream();
  if ((is_fed_ && !progress_) || must_punctuate()) return 0;
  std::size_t processed = 0;
  for (; processed < limit && group_.ready(now.steady); ++processed) {
    // What a punctuator finds in the stores must not depend on the size of the batch.
    if (processed > 0 && (context_.by_stream_time.is_due(context_.stream_time) || load_.is_full())) break;
    // A few slow records could outlast a transaction.
    if (processed > 0 && (services_.collector.is_in_transaction() || processed % TimeSlice::records_per_look == 0)) {
      slice.look();
      if (slice.is_over()) break;
    }
    const TakenRecord record = group_.take();
    process_one(record);
    if (records_announced_-- == 0) announce_records_after(record.raw);
  }
  if (processed > 0) {
    has_uncommitted_work_ = has_unpunctuated_records_ = true;
    group_.release();
  }
  return processed;
}

void StreamTask::announce_records_after(const RecordView& processed) {
  records_announced_ = prefetch_group - 1;
  if (stores_.empty() || !processed.key) return;
  std::array<std::string_view, prefetch_group> keys;
  std::size_t count = 0;
  while (count < keys.size()) {
    const RecordView* const next = group_.peek(count + 1);
    if (next == nullptr) break;
    keys[count++] = next->key.value_or("");
  }
  records_announced_ = std::min(records_announced_, count);
  if (count > 1) stores_.look_ahead(*processed.key, {keys.data(), count});
}

void StreamTask::process_one(const TakenRecord& record) {
  context_.record = &record.raw;
  context_.timestamp = record.timestamp;
  time_.on_record(record.timestamp);
  context_.stream_time = time_.stream_time();
  headers_.clear();
  if (!record.raw.headers.empty()) headers_.assign(record.raw.headers.begin(), record.raw.headers.end());
  try {
    record.typed.forward(record.timestamp, headers_);
    context_.record = nullptr;
    cache_budget_.enforce();
  } catch (...) {
    rethrow_failure();
  }
}

bool StreamTask::punctuate(const Now& now) {
  state_->maintain(now.steady);
  bool has_news = false;
  bool fired = false;
  const auto make_room = [this] {
    cache_budget_.enforce();
    return !load_.is_full();
  };
  context_.wall_clock_time = now.wall;
  try {
    context_.timestamp = now.wall;
    has_news = is_fed_ && follow_upstream();
    if (time_.has_idle_timeouts()) has_uncommitted_work_ |= advance_idle_clocks(now.wall);
    fired = advance_time();
    context_.timestamp = context_.stream_time;
    fired |= context_.by_stream_time.punctuate(context_.stream_time, make_room);
    context_.timestamp = now.wall;
    fired |= context_.by_wall_clock.punctuate(now.wall, make_room);
    cache_budget_.enforce();
  } catch (...) {
    rethrow_failure();
  }
  has_uncommitted_work_ |= fired;
  has_unpunctuated_records_ = false;
  was_cut_short_ = load_.is_full() &&
                   (context_.by_stream_time.is_due(context_.stream_time) || context_.by_wall_clock.is_due(now.wall));
  return fired || has_news || has_more();
}

bool StreamTask::follow_upstream() {
  auto latest = services_.instance.environment.progress(services_.instance.plan);
  if (!next_progress_ && latest && latest != progress_) {
    next_progress_ = latest;
    // It may move the clocks past records of the other inputs that the consumer has yet to hear of.
    round_for_progress_ = group_.request_round();
  }
  const bool is_new = next_progress_ && group_.is_complete(round_for_progress_);
  if (is_new) progress_ = std::exchange(next_progress_, nullptr);
  awaits_upstream_ = latest && latest != progress_;
  bool has_news = false;
  for (auto& [partition, input] : group_.inputs()) {
    if (!input.time) continue;
    if (is_new) {
      const auto topic = progress_->topics.find(partition.topic);
      if (topic != progress_->topics.end()) input.time->expect(topic->second, partition.partition);
    }
    if (!input.time->expects_any()) continue;
    const auto position = position_of(input);
    if (position) has_news |= input.time->reach(*position);
    awaits_upstream_ |= !position;
  }
  return has_news;
}

bool StreamTask::advance_time() {
  const TaskTime::Advance advance = time_.advance();
  context_.stream_time = time_.stream_time();
  has_uncommitted_work_ |= advance.has_moved || advance.has_released;
  return advance.has_released;
}

bool StreamTask::advance_idle_clocks(Timestamp now) {
  auto latest = services_.instance.environment.horizon(services_.instance.plan, context_.id.subtopology);
  const auto caught_up =
      idle_progress_.update(std::move(latest), now, [this](const Horizon& horizon) { return has_reached(horizon); });
  if (!caught_up || !time_.would_idle(*caught_up)) return false;
  stores_.flush();
  return time_.idle(*caught_up);
}

bool StreamTask::has_reached(const Horizon& horizon) {
  return std::ranges::all_of(group_.inputs(), [&](const auto& entry) {
    const auto end = horizon.ends.find(entry.first);
    return end != horizon.ends.end() && position_of(entry.second) >= end->second;
  });
}

/// All before it has been processed.
std::optional<std::int64_t> StreamTask::position_of(const PartitionGroup::Input& input) {
  if (const auto point = input.queue.resume_point()) return point->offset;
  const auto position = services_.consumer.position(input.queue.partition(), client::Millis{0});
  return position ? std::optional(*position) : std::nullopt;
}

Result<void> StreamTask::suspend() {
  if (status_ == TaskStatus::suspended) return {};
  move_to(TaskStatus::suspended);
  served_->withdraw();
  if (restoration_) restoration_->cancelled = true;
  context_.record = nullptr;
  context_.timestamp = context_.wall_clock_time;
  if (auto closed = graph_.close(); !closed) {
    return closed.error().with_context("cannot close a processor of task " + to_string(context_.id));
  }
  return {};
}

void StreamTask::move_to(TaskStatus status) {
  invariant(may_move(status_, status), "a task makes only legal moves");
  services_.log.info("task {} moves from {} to {}", to_string(context_.id), to_string(status_), to_string(status));
  status_ = status;
}

std::optional<TopicPartition> StreamTask::changelog_of(const PlannedStore& store) const {
  if (store.changelog.empty()) return std::nullopt;
  return TopicPartition{store.changelog, context_.id.partition};
}

void StreamTask::rethrow_failure() const {
  // The first cause, whatever the processors that it passed through have made of it.
  services_.collector.throw_if_failed();
  Error error = current_error().with_context(fmt::format("task {} failed", to_string(context_.id)));
  if (const RecordView* record = context_.record; record != nullptr && !error.topic()) {
    error = error.with_partition({std::string(record->topic), record->partition}).with_offset(record->offset);
  }
  throw Exception(error);
}

}  // namespace weir::streams
