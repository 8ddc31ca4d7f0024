#include "streams/src/testing/driven_instance.hpp"

#include "streams/src/config/streams_config.hpp"
#include "streams/src/testing/memory_environment.hpp"

namespace weir::streams {
namespace {

std::unique_ptr<GlobalThread> load_global_stores(const InstanceServices& services) {
  if (services.plan.globals.empty()) return nullptr;
  auto thread = std::make_unique<GlobalThread>(services, nullptr);
  thread->load();
  return thread;
}

}  // namespace

DrivenInstance::DrivenInstance(const Config& config, const Plan& plan, MemoryCluster& cluster, bool commit_each_record)
    : cluster_(cluster),
      commit_each_record_(commit_each_record),
      has_feeds_(!plan.feeds.empty()),
      log_(config.client, "test-driver"),
      environment_(memory_environment(cluster, config)),
      restorer_(environment_->open_restore_consumer({}).value(), config.task_timeout, log_),
      globals_(plan),
      services_{config, plan, *environment_, registry_, restorer_, Uuid::random(), {}, {}, nullptr, nullptr, &globals_},
      global_thread_(load_global_stores(services_)),
      consumer_(memory_consumer(cluster, [this](const TopicPartition& partition) { return lag_of(partition); })),
      collector_([this] { return environment_->open_producer({}, {}); }, is_exactly_once(config), {}),
      errors_(services_.config, collector_, log_),
      tasks_({services_, *consumer_, collector_, errors_, log_}) {
  collector_.prepare({}).value();
  has_backlogs_ = !cluster.paused.empty();
}

DrivenInstance::~DrivenInstance() = default;

void DrivenInstance::assign(const std::vector<TaskInfo>& tasks) {
  std::vector<TaskWithPartitions> assignment;
  for (const TaskInfo& task : tasks) {
    assignment.push_back({.id = task.id, .partitions = task.partitions});
    for (const auto& partition : task.partitions) {
      const std::int64_t position = consumer_->position(partition, {}).value();
      positions_.try_emplace(partition, position);
      given_.try_emplace(partition, position);
    }
  }
  seen_ = 0;
  tasks_.assign(assignment);
  while (!tasks_.start_restored_tasks(environment_->now())) restorer_.run_once(environment_->now().steady, {});
}

void DrivenInstance::process() {
  has_backlogs_ = has_backlogs_ || !cluster_.paused.empty();
  work();
  do {
    for (queue_new_records(); !order_.empty(); queue_new_records()) {
      const weir::Record& next = order_.take();
      const TopicPartition partition{next.topic, next.partition};
      given_[partition] = next.offset + 1;
      tasks_.add(cluster_.fetch(partition, next.offset, next.offset + 1));
      work();
    }
  } while (has_feeds_ && let_time_catch_up());
}

/// Has the tasks hear of each other's commits. Returns whether that led to anything.
bool DrivenInstance::let_time_catch_up() {
  const auto progress = environment_->progress(services_.plan);
  tasks_.wake_all();
  const bool has_news = tasks_.punctuate(environment_->now());
  commit_if_due();
  return work() || has_news || environment_->progress(services_.plan) != progress;
}

void DrivenInstance::queue_new_records() {
  while (global_thread_ && global_thread_->run_once()) {
  }
  for (; seen_ < cluster_.history().size(); ++seen_) {
    const weir::Record& record = cluster_.history()[seen_]->record;
    queue({record.topic, record.partition}, record.offset + 1);
  }
}

void DrivenInstance::on_released() {
  has_backlogs_ = true;
  for (const auto& [partition, position] : positions_) queue(partition, cluster_.end_offset(partition));
  process();
}

void DrivenInstance::queue(const TopicPartition& partition, std::int64_t end) {
  const auto found = positions_.find(partition);
  if (found == positions_.end()) return;
  end = std::min(end, cluster_.released_end(partition));
  for (std::int64_t& position = found->second; position < end; ++position) {
    order_.add(cluster_.at(partition, position).record);
  }
}

// Without backlogs the driver has put looped records in order already, so a task need not wait for those to come.
std::int64_t DrivenInstance::lag_of(const TopicPartition& partition) const {
  const bool is_in_order = !has_backlogs_ && !cluster_.written_to(partition.topic).empty();
  return is_in_order ? 0 : cluster_.end_offset(partition) - given_.at(partition);
}

// There is more than one record to process only where a task has had to wait.
bool DrivenInstance::work() {
  const Now now = environment_->now();
  bool has_processed = false;
  // A task may start in the middle of what is due.
  if (std::ranges::any_of(tasks_.tasks(), [](const auto& entry) { return entry.second.has_more(); })) {
    tasks_.wake_all();
    tasks_.punctuate(now);
    commit_if_due();
  }
  tasks_.regulate_input();
  for (tasks_.wake_all(); tasks_.process(1, now) > 0; tasks_.wake_all()) {
    has_processed = true;
    tasks_.punctuate(now);
    commit_if_due();
  }
  collector_.throw_if_failed();
  return has_processed;
}

DrivenInstance::LeftOut DrivenInstance::left_out() const {
  LeftOut counts;
  for (const auto& [id, task] : tasks_.tasks()) {
    for (const auto& [name, node] : task.context().nodes) {
      counts.dropped += wiring_of(*node).dropped_records;
      counts.late += wiring_of(*node).late_records;
    }
  }
  return counts;
}

void DrivenInstance::punctuate() {
  tasks_.wake_all();
  tasks_.punctuate(environment_->now());
  commit_if_due();
  process();
}

// A test sees all that is due, however many slices and commits that takes.
void DrivenInstance::commit_if_due() {
  while (true) {
    if (commit_each_record_ || tasks_.commit_requested() || tasks_.stores_are_full()) tasks_.commit().value();
    if (!tasks_.has_more_to_punctuate()) return;
    tasks_.punctuate(environment_->now());
  }
}

void DrivenInstance::commit() {
  while (tasks_.commit_needed()) {
    tasks_.commit().value();
    if (tasks_.has_more_to_punctuate()) commit_if_due();
    process();
  }
}

void DrivenInstance::close() {
  for (tasks_.flush(); tasks_.has_more_to_punctuate(); tasks_.flush()) commit_if_due();
  tasks_.suspend_all();
  tasks_.commit().value();
}

detail::TypedStore* DrivenInstance::find_store(std::string_view name, std::int32_t partition) const {
  if (auto* global = tasks_.global_views().find(name)) return global;
  for (const auto& [id, task] : tasks_.tasks()) {
    const auto& stores = task.context().stores;
    if (const auto found = stores.find(name); id.partition == partition && found != stores.end()) {
      return &*found->second;
    }
  }
  return nullptr;
}

}  // namespace weir::streams
