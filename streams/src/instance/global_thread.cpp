#include "streams/src/instance/global_thread.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/condition.hpp"
#include "streams/src/query/query_directory.hpp"

namespace weir::streams {
namespace {

using Progress = RestoreProgress::Stage;

/// Short, since nothing is read meanwhile and the next try will do as well.
constexpr client::Millis later_look_up_timeout{1'000};
constexpr client::Millis lease_retry_interval{10};
constexpr int most_loads = 3;

Partitions partitions_of(const std::string& topic, std::size_t count) {
  Partitions partitions;
  for (std::size_t i = 0; i < count; ++i) partitions.push_back({topic, static_cast<std::int32_t>(i)});
  return partitions;
}

bool means_place_lost(const Error& error) {
  return error.code() == ErrorCode::offset_out_of_range || error.code() == ErrorCode::log_truncated;
}

/// To rebuild the store now would have the stream threads join against half a table.
[[noreturn]] void give_up(GlobalTask& task, const Error& cause) {
  task.forget_offsets();
  throw Exception(cause.with_context("store " + task.store().name() + " has lost its place, and must be rebuilt"));
}

}  // namespace

void keep_global_stores(const InstanceServices& instance, const Restorer::Listener& listener,
                        const std::function<void(bool)>& set_loaded) {
  for (int failed_loads = 0;;) {
    GlobalThread thread(instance, listener);
    try {
      if (!thread.load()) return;
      failed_loads = 0;
      set_loaded(true);
      while (!instance.stop.stop_requested()) thread.run_once();
      return;
    } catch (const Exception& failure) {
      const Error& error = failure.error();
      if (instance.globals->are_loaded()) {
        if (!thread.has_missed_deletes() && !(is_state_damage(error) && instance.globals->are_damaged())) throw;
        instance.globals->withdraw();
        set_loaded(false);
      } else if (++failed_loads == most_loads || !(is_state_damage(error) || means_place_lost(error))) {
        throw;
      }
      client::Logger(instance.config.client, instance.config.client.client_id).warn("{}", error.message());
    }
  }
}

GlobalThread::GlobalThread(const InstanceServices& instance, Restorer::Listener listener)
    : instance_(instance),
      listener_(std::move(listener)),
      name_(instance.config.client.client_id + "-GlobalStreamThread"),
      log_(instance.config.client, name_),
      consumer_(instance.environment.open_global_consumer(name_).value()),
      collector_([this] { return instance_.environment.open_producer(name_, {}); }, false, instance.abort),
      errors_(instance.config, collector_, log_) {}

GlobalThread::~GlobalThread() {
  for (auto& [partition, progress] : loading_) report(progress, Progress::suspended);
  if (instance_.queries != nullptr) instance_.queries->global_state().withdraw();
  if (auto closed = collector_.close(instance_.abort); !closed) log_.warn("{}", closed.error().message());
}

bool GlobalThread::load() {
  // The stream threads may still be reading the stores of an earlier load.
  while (!(state_ = instance_.registry.try_lease(StateRegistry::global_task))) {
    if (instance_.stop.stop_requested()) return false;
    client::pause_for(lease_retry_interval, instance_.stop);
  }
  std::vector<PlannedStore> stores;
  stores.reserve(instance_.plan.globals.size());
  for (const GlobalGroup& group : instance_.plan.globals) stores.push_back(group.subtopology.stores.front());
  state_->open(stores);

  for (const GlobalGroup& group : instance_.plan.globals) {
    const Timestamp asked = instance_.environment.now().wall;
    const auto partitions = look_up(group.topic);
    if (!partitions) return false;
    const std::string& store = group.subtopology.stores.front().spec.name;
    const GlobalTask::Services services{instance_.config, collector_, errors_, log_};
    GlobalTask& task =
        tasks_.try_emplace(group.topic, group, state_->at(store), instance_.globals->version_of(store), services)
            .first->second;
    note_ends(group.topic, *partitions, asked, task.start(*partitions, instance_.environment.now()));
    task.commit();
    start_loading(group, task, *partitions);
  }
  read_from_offsets();
  while (!loading_.empty()) {
    if (instance_.stop.stop_requested()) return false;
    run_once();
  }
  publish();
  return true;
}

std::optional<std::vector<ChangelogBounds>> GlobalThread::look_up(const std::string& topic) {
  auto partitions = try_look_up(topic, instance_.stop);
  if (instance_.stop.stop_requested()) return std::nullopt;
  if (partitions) return std::move(*partitions);
  if (partitions.error().code() == ErrorCode::unknown_topic_or_partition) {
    throw Exception(
        Error(ErrorCode::missing_source_topic, "the topic of a global store does not exist").with_topic(topic));
  }
  throw Exception(partitions.error().with_context("cannot load a global store"));
}

Result<std::vector<ChangelogBounds>> GlobalThread::try_look_up(const std::string& topic, const Wait& wait) {
  const auto description = consumer_->describe(topic, wait);
  if (!description) return description.error();
  const Partitions partitions = partitions_of(topic, std::max<std::size_t>(description->leaders.size(), 1));
  const auto beginnings = consumer_->beginning_offsets(partitions, wait);
  if (!beginnings) return beginnings.error();
  const auto ends = consumer_->end_offsets(partitions, wait);
  if (!ends) return ends.error();
  if (auto refreshed = retentions_.refresh(*consumer_, topic, wait); !refreshed) return refreshed.error();
  std::vector<ChangelogBounds> bounds;
  for (const TopicPartition& partition : partitions) {
    bounds.push_back({{description->cluster_id, description->id}, beginnings->at(partition), ends->at(partition)});
  }
  return bounds;
}

void GlobalThread::start_loading(const GlobalGroup& group, const GlobalTask& task,
                                 const std::vector<ChangelogBounds>& partitions) {
  for (const TopicPartition& partition : partitions_of(group.topic, partitions.size())) {
    const std::int64_t offset = task.offsets()[partition.partition];
    RestoreProgress progress{.task = {group.id, -1},
                             .store = task.store().name(),
                             .changelog = partition,
                             .start_offset = offset,
                             .offset = offset,
                             .end_offset = partitions[partition.partition].end};
    report(progress, Progress::started);
    if (offset >= progress.end_offset) {
      report(progress, Progress::finished);
    } else {
      log_.info("store {} loads {} from offset {} to {}", progress.store, to_string(partition), offset,
                progress.end_offset);
      loading_[partition] = std::move(progress);
    }
  }
}

void GlobalThread::note_ends(const std::string& topic, const std::vector<ChangelogBounds>& partitions, Timestamp time,
                             bool store_is_empty) {
  ChangelogHistory& history = instance_.registry.history();
  for (const TopicPartition& partition : partitions_of(topic, partitions.size())) {
    const ChangelogBounds& bounds = partitions[partition.partition];
    const bool is_unread =
        !guards_.contains(partition) && (store_is_empty || tasks_.at(topic).offsets()[partition.partition] == 0);
    if (is_unread) history.note_empty(partition, time);
    history.note_end(partition, bounds.end, time);
    guards_.try_emplace(partition, history, time, is_unread ? std::optional(bounds.beginning) : std::nullopt);
  }
}

void GlobalThread::check_for_missed_deletes(const PartitionRecords& run, Timestamp now) {
  GlobalTask& task = tasks_.at(run.partition.topic);
  const client::Millis retention = retentions_.of(run.partition.topic);
  const std::int64_t position = task.offsets()[run.partition.partition];
  has_missed_deletes_ = guards_.at(run.partition).may_miss_deletes(position, run, retention, now);
  if (has_missed_deletes_) give_up(task, {ErrorCode::log_truncated, missed_deletes(run.partition, retention)});
}

void GlobalThread::schedule_look_up() {
  const client::Millis interval = std::min(instance_.config.client.metadata_max_age, retentions_.survey_interval());
  next_look_up_ = client::after(instance_.environment.now().steady, interval);
}

void GlobalThread::read_from_offsets() {
  Partitions partitions;
  for (const auto& [topic, task] : tasks_) {
    std::ranges::copy(partitions_of(topic, task.offsets().size()), std::back_inserter(partitions));
  }
  consumer_->assign(partitions).value();
  for (const TopicPartition& partition : partitions) {
    consumer_->seek(partition, tasks_.at(partition.topic).offsets()[partition.partition]).value();
  }
  schedule_look_up();
}

bool GlobalThread::run_once() {
  const auto fetched = consumer_->poll({instance_.config.poll, instance_.stop});
  if (!fetched) on_poll_failure(fetched.error());
  const auto runs = fetched ? fetched->partitions : std::span<const PartitionRecords>();
  const Now now = instance_.environment.now();
  for (const PartitionRecords& run : runs) check_for_missed_deletes(run, now.wall);
  for (const PartitionRecords& run : runs) tasks_.at(run.partition.topic).process(run, now);
  for (auto& [topic, task] : tasks_) {
    task.punctuate(now);
    task.commit();
  }
  for (const PartitionRecords& run : runs) note_progress(run);
  state_->maintain(now.steady);
  if (now.steady >= next_look_up_) look_up_again();
  return !runs.empty();
}

void GlobalThread::on_poll_failure(const Error& error) {
  if (instance_.stop.stop_requested()) return;
  const auto task = tasks_.find(error.topic().value_or(""));
  if (task != tasks_.end() && means_place_lost(error)) give_up(task->second, error);
  if (error.recovery() != Recovery::retry) throw Exception(error.with_context("cannot update a global store"));
  log_.warn("{}", error.message());
}

void GlobalThread::look_up_again() {
  schedule_look_up();
  bool any = false;
  for (auto& [topic, task] : tasks_) {
    const Timestamp asked = instance_.environment.now().wall;
    const auto partitions = try_look_up(topic, {later_look_up_timeout, instance_.stop});
    if (!partitions) continue;
    if (partitions->front().identity != task.store().identity()) {
      give_up(task, Error(ErrorCode::log_truncated, "the topic was deleted and created again").with_topic(topic));
    }
    for (std::size_t next = task.offsets().size(); next < partitions->size(); ++next) {
      task.add_partition((*partitions)[next].beginning);
      any = true;
    }
    note_ends(topic, *partitions, asked, false);
  }
  if (any) read_from_offsets();
}

void GlobalThread::note_progress(const PartitionRecords& run) {
  const auto found = loading_.find(run.partition);
  if (found == loading_.end()) return;
  RestoreProgress& progress = found->second;
  progress.offset = run.next_offset;
  progress.records += std::ssize(run.records);
  if (!run.records.empty()) report(progress, Progress::batch);
  if (progress.offset < progress.end_offset) return;
  log_.info("store {} loaded {} records of {}", progress.store, progress.records, to_string(run.partition));
  report(progress, Progress::finished);
  loading_.erase(found);
}

void GlobalThread::report(RestoreProgress& progress, Progress stage) const {
  progress.stage = stage;
  try {
    if (listener_) listener_(progress);
  } catch (...) {
    log_.error("the listener for restore progress failed: {}", current_error().message());
  }
}

void GlobalThread::publish() {
  if (instance_.queries != nullptr) {
    ServedState::Stores stores;
    for (const auto& [topic, task] : tasks_) stores[task.store().name()] = &task.store();
    instance_.queries->global_state().serve(std::move(stores));
  }
  instance_.globals->publish(state_, instance_.registry);
}

}  // namespace weir::streams
