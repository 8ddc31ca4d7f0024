#include "streams/src/instance/global_thread.hpp"

#include <algorithm>
#include <utility>

#include "client/src/host/condition.hpp"
#include "streams/src/query/query_directory.hpp"

namespace weir::streams {
namespace {

/// Short, since nothing is read meanwhile and the next try will do as well.
constexpr client::Millis later_look_up_timeout{1'000};
constexpr client::Millis lease_retry_interval{10};
/// A load that fails finds out about only one store, and all of them may need rebuilding.
constexpr std::size_t most_loads_per_store = 3;

/// To rebuild the store now would have the stream threads join against half a table.
[[noreturn]] void give_up(GlobalTask& task, const Error& cause) {
  task.forget_offsets();
  throw Exception(cause.with_context("store " + task.store().name() + " has lost its place, and must be rebuilt"));
}

}  // namespace

void keep_global_stores(const InstanceServices& instance, const ChangelogLoader::Listener& listener,
                        const std::function<void(bool)>& set_loaded) {
  const std::size_t most_loads = most_loads_per_store * instance.plan.globals.size();
  for (std::size_t failed_loads = 0;;) {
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

GlobalThread::GlobalThread(const InstanceServices& instance, ChangelogLoader::Listener listener)
    : instance_(instance),
      name_(instance.config.client.client_id + "-GlobalStreamThread"),
      log_(instance.config.client, name_),
      loader_(
          instance.environment.open_global_consumer(name_).value(), instance.registry.history(),
          [this] { return instance_.environment.now().wall; }, log_, std::move(listener)),
      collector_([this] { return instance_.environment.open_producer(name_, {}); }, false, instance.abort),
      errors_(instance.config, collector_, log_) {}

GlobalThread::~GlobalThread() {
  loader_.end_all();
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
    if (!start(group)) return false;
  }
  loader_.assign(partitions_).value();
  schedule_look_up();
  while (loader_.is_loading()) {
    if (instance_.stop.stop_requested()) return false;
    run_once();
  }
  publish();
  return true;
}

bool GlobalThread::start(const GlobalGroup& group) {
  const auto bounds = loader_.look_up(group.topic, instance_.stop);
  if (instance_.stop.stop_requested()) return false;
  if (!bounds && bounds.error().code() == ErrorCode::unknown_topic_or_partition) {
    throw Exception(
        Error(ErrorCode::missing_source_topic, "the topic of a global store does not exist").with_topic(group.topic));
  }
  if (!bounds) throw Exception(bounds.error().with_context("cannot load a global store"));

  const std::string& store = group.subtopology.stores.front().spec.name;
  const GlobalTask::Services services{instance_.config, collector_, errors_, log_};
  GlobalTask& task =
      tasks_.try_emplace(group.topic, group, state_->at(store), instance_.globals->version_of(store), services)
          .first->second;
  const bool is_empty = task.start(*bounds, instance_.environment.now());
  task.commit();
  for (std::size_t i = 0; i < bounds->size(); ++i) follow(task, i, (*bounds)[i], is_empty, true);
  return true;
}

void GlobalThread::follow(const GlobalTask& task, std::size_t partition, const ChangelogBounds& bounds,
                          bool store_is_empty, bool is_awaited) {
  using enum ChangelogLoader::Holds;
  const std::int64_t offset = task.offsets()[partition];
  partitions_.push_back({task.topic(), static_cast<std::int32_t>(partition)});
  loader_.begin({.task = task.id(),
                 .store = task.store().name(),
                 .partition = partitions_.back(),
                 .bounds = bounds,
                 .offset = offset,
                 .holds = store_is_empty || offset == 0 ? nothing : earlier_records,
                 .is_awaited = is_awaited});
}

bool GlobalThread::run_once() {
  auto batch = loader_.read({instance_.config.poll, instance_.stop});
  if (!batch) {
    const Error& error = batch.error();
    if (error.recovery() != Recovery::retry) throw Exception(error.with_context("cannot update a global store"));
    log_.warn("{}", error.message());
    batch = ChangelogLoader::Batch{};
  }
  if (!batch->lost.empty()) {
    const ChangelogLoader::LostPlace& lost = batch->lost.front();
    has_missed_deletes_ = lost.may_miss_deletes;
    give_up(tasks_.at(lost.partition.topic), lost.cause);
  }
  const Now now = instance_.environment.now();
  for (const PartitionRecords& run : batch->runs) tasks_.at(run.partition.topic).process(run, now);
  for (auto& [topic, task] : tasks_) {
    task.punctuate(now);
    task.commit();
  }
  for (const PartitionRecords& run : batch->runs) loader_.advance(run, std::ssize(run.records));
  state_->maintain(now.steady);
  if (now.steady >= next_look_up_) look_up_again();
  return !batch->runs.empty();
}

void GlobalThread::schedule_look_up() {
  const client::Millis interval =
      std::min(instance_.config.client.metadata_max_age, loader_.retentions().survey_interval());
  next_look_up_ = client::after(instance_.environment.now().steady, interval);
}

void GlobalThread::look_up_again() {
  schedule_look_up();
  for (auto& [topic, task] : tasks_) {
    const auto partitions = loader_.look_up(topic, {later_look_up_timeout, instance_.stop});
    if (!partitions) continue;
    if (partitions->front().identity != task.store().identity()) {
      give_up(task, Error(ErrorCode::log_truncated, "the topic was deleted and created again").with_topic(topic));
    }
    for (std::size_t i = 0; i < partitions->size(); ++i) {
      const ChangelogBounds& bounds = (*partitions)[i];
      if (i < task.offsets().size()) {
        loader_.history().note_end({topic, static_cast<std::int32_t>(i)}, bounds.end, bounds.time);
      } else {
        task.add_partition(bounds.beginning);
        follow(task, i, bounds, false, false);
      }
    }
  }
  loader_.assign(partitions_).value();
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
