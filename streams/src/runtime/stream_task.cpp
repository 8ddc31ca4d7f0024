#include "streams/src/runtime/stream_task.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "protocol/src/invariant.hpp"
#include "streams/src/query/query_directory.hpp"

namespace weir::streams {
namespace {

bool is_repartition_topic(const Subtopology& subtopology, const std::string& topic) {
  return std::ranges::any_of(subtopology.nodes, [&](const detail::NodeSpec& node) {
    return node.repartition && node.topics.front() == topic;
  });
}

bool has_moved(const PartitionGroup::Input& input) {
  const auto point = input.queue.resume_point();
  return point && point->offset != input.committed_offset;
}

}  // namespace

const Subtopology& subtopology_of(TaskId id, const Plan& plan) {
  if (id.subtopology >= 0 && id.subtopology < std::ssize(plan.subtopologies)) return plan.subtopologies[id.subtopology];
  throw Exception({ErrorCode::assignment_failed,
                   fmt::format("there is no task {}; all instances must run the same topology", to_string(id))});
}

Restorer::Stores open_for_restore(TaskState& state, TaskId id, const Subtopology& subtopology) {
  state.open(subtopology.stores);
  Restorer::Stores logged;
  for (const auto& store : subtopology.stores) {
    CommittedStore& committed = state.at(store.spec.name);
    if (store.changelog.empty()) {
      committed.reset();
    } else {
      logged[{store.changelog, id.partition}] = &committed;
    }
  }
  return logged;
}

StreamTask::StreamTask(TaskId id, const ThreadServices& services, detail::CacheBudget& cache_budget,
                       const GlobalViews& globals)
    : services_(services),
      cache_budget_(cache_budget),
      subtopology_(subtopology_of(id, services.instance.plan)),
      context_{.application_id = services.instance.config.application_id, .id = id, .global_stores = &globals},
      graph_(subtopology_, context_, services.collector, services.errors),
      group_(services.instance.config.max_task_idle) {}

StreamTask::~StreamTask() {
  invariant(status_ == TaskStatus::suspended, "a task is suspended before it is closed");
  move_to(TaskStatus::closed);
  if (services_.meter != nullptr) services_.meter->collect(context_);
}

Partitions StreamTask::partitions() const {
  Partitions partitions;
  for (const auto& [partition, input] : group_.inputs()) partitions.push_back(partition);
  return partitions;
}

void StreamTask::add_partition(const TopicPartition& partition) {
  if (!group_.inputs().contains(partition)) group_.add_partition(partition, graph_.source_of(partition.topic));
}

bool StreamTask::restore(client::Time now) {
  if (status_ == TaskStatus::created) {
    state_ = services_.instance.registry.try_lease(context_.id);
    if (!state_) {
      note_wait_for_state(now);
      return false;
    }
    move_to(TaskStatus::restoring);
    const Restorer::Stores logged = open_for_restore(*state_, context_.id, subtopology_);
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
  load_committed(committed);
  const bool update_copies = services_.instance.config.processing_exception_handler.always() != Handling::fail;
  for (const auto& store : subtopology_.stores) {
    context_.stores[store.spec.name] =
        &stores_.open(store.spec, state_->at(store.spec.name), changelog_of(store),
                      {services_.collector, cache_budget_, context_.timestamp, update_copies});
  }
  context_.timestamp = context_.wall_clock_time = now.wall;
  idle_progress_ = IdleProgress(now.wall);
  try {
    graph_.init();
  } catch (...) {
    rethrow_failure();
  }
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

void StreamTask::load_committed(const Offsets& committed) {
  for (auto& [partition, input] : group_.inputs()) {
    const auto found = committed.find(partition);
    if (found == committed.end()) {
      // Whatever auto.offset.reset says: these records are the application's own work in progress.
      if (is_repartition_topic(subtopology_, partition.topic))
        services_.consumer.seek_to_beginning({partition}).value();
      continue;
    }
    const OffsetMetadata metadata = decode_offset_metadata(found->second.metadata);
    input.committed_offset = found->second.offset;
    input.queue.raise_partition_time(metadata.partition_time);
    context_.stream_time = std::max(context_.stream_time, metadata.partition_time);
    for (const auto& [key, value] : metadata.processors) {
      std::int64_t& merged = context_.metadata.try_emplace(key, value).first->second;
      merged = std::max(merged, value);
    }
  }
}

void StreamTask::add(const PartitionRecords& records, const std::shared_ptr<const void>& owner) {
  auto& input = group_.add(records, owner);
  if (!input.paused && std::ssize(input.queue) > services_.instance.config.buffered_records_per_partition) {
    services_.consumer.pause({records.partition}).value();
    input.paused = true;
  }
}

void StreamTask::resume_drained_partitions() {
  for (auto& [partition, input] : group_.inputs()) {
    if (input.paused && std::ssize(input.queue) <= services_.instance.config.buffered_records_per_partition) {
      services_.consumer.resume({partition}).value();
      input.paused = false;
    }
  }
}

void StreamTask::refresh_lags() {
  if (!group_.needs_lags()) return;
  for (auto& [partition, input] : group_.inputs()) input.lag = services_.consumer.current_lag(partition);
}

std::size_t StreamTask::process(std::size_t limit, const Now& now) {
  context_.wall_clock_time = now.wall;
  std::size_t processed = 0;
  for (; processed < limit && group_.ready(now.steady); ++processed) process_one(group_.take());
  if (processed > 0) {
    has_uncommitted_work_ = true;
    group_.release();
  }
  return processed;
}

void StreamTask::process_one(const TakenRecord& record) {
  context_.record = &record.raw;
  context_.timestamp = record.timestamp;
  context_.stream_time = std::max(context_.stream_time, record.timestamp);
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
  bool fired = false;
  context_.wall_clock_time = now.wall;
  try {
    context_.timestamp = context_.stream_time;
    fired = context_.by_stream_time.punctuate(context_.stream_time);
    context_.timestamp = now.wall;
    fired |= context_.by_wall_clock.punctuate(now.wall);
    if (!context_.idle_clocks.empty()) fired |= advance_idle_clocks(now.wall);
    cache_budget_.enforce();
  } catch (...) {
    rethrow_failure();
  }
  has_uncommitted_work_ |= fired;
  return fired;
}

bool StreamTask::advance_idle_clocks(Timestamp now) {
  auto latest = services_.instance.environment.horizon(services_.instance.plan, context_.id.subtopology);
  const auto caught_up =
      idle_progress_.update(std::move(latest), now, [this](const Horizon& horizon) { return has_reached(horizon); });
  if (!caught_up) return false;
  bool advanced = false;
  for (detail::OperatorClock* clock : context_.idle_clocks) {
    if (!clock->would_advance(*caught_up)) continue;
    stores_.flush();
    clock->advance(*caught_up);
    advanced = true;
  }
  return advanced;
}

bool StreamTask::has_reached(const Horizon& horizon) {
  for (const auto& [partition, input] : group_.inputs()) {
    const auto end = horizon.ends.find(partition);
    if (end == horizon.ends.end()) return false;
    const auto point = input.queue.resume_point();
    const auto position = point ? point->offset : services_.consumer.position(partition, client::Millis{0});
    if (!position || *position < end->second) return false;
  }
  return true;
}

bool StreamTask::commit_needed() const {
  return has_uncommitted_work_ || context_.commit_requested || context_.metadata_changed || stores_.has_writes() ||
         std::ranges::any_of(group_.inputs(), [](const auto& entry) { return has_moved(entry.second); });
}

void StreamTask::flush() {
  try {
    stores_.flush();
  } catch (...) {
    rethrow_failure();
  }
}

Result<void> StreamTask::collect_offsets(Offsets& offsets) {
  const bool needs_offset =
      services_.collector.is_transactional() && commit_needed() &&
      std::ranges::none_of(group_.inputs(), [](const auto& entry) { return has_moved(entry.second); });
  for (const auto& [partition, input] : group_.inputs()) {
    if (!has_moved(input) && !context_.metadata_changed && !needs_offset) continue;
    auto point = input.queue.resume_point();
    if (!point) {
      const auto position = services_.consumer.position(partition, services_.instance.abort);
      if (!position) return position.error();
      point = {*position};
    }
    point->metadata = encode({input.queue.partition_time(), context_.metadata});
    offsets[partition] = std::move(*point);
  }
  return {};
}

void StreamTask::on_committed(const Offsets& offsets) {
  for (auto& [partition, input] : group_.inputs()) {
    if (const auto found = offsets.find(partition); found != offsets.end()) {
      input.committed_offset = found->second.offset;
    }
  }
  const auto queries_wait = served_->hold_queries();
  stores_.commit();
  has_uncommitted_work_ = context_.commit_requested = context_.metadata_changed = false;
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
