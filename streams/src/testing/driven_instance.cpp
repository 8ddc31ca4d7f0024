#include "streams/src/testing/driven_instance.hpp"

#include "streams/src/streams_config.hpp"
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
      log_(config.client, "test-driver"),
      environment_(memory_environment(cluster)),
      restorer_(environment_->open_restore_consumer({}).value(), config.task_timeout, log_),
      globals_(plan),
      services_{config, plan, *environment_, registry_, restorer_, Uuid::random(), {}, {}, nullptr, nullptr, &globals_},
      global_thread_(load_global_stores(services_)),
      consumer_(memory_consumer(cluster)),
      collector_([this] { return environment_->open_producer({}, {}); }, is_exactly_once(config), {}),
      errors_(services_.config, collector_, log_),
      tasks_({services_, *consumer_, collector_, errors_, log_}) {
  collector_.prepare({}).value();
}

DrivenInstance::~DrivenInstance() = default;

void DrivenInstance::assign(const std::vector<TaskInfo>& tasks) {
  std::vector<TaskWithPartitions> assignment;
  for (const TaskInfo& task : tasks) {
    assignment.push_back({.id = task.id, .partitions = task.partitions});
    for (const auto& partition : task.partitions) {
      positions_.try_emplace(partition, consumer_->position(partition, {}).value());
    }
  }
  seen_ = 0;
  tasks_.assign(assignment);
  while (!tasks_.start_restored_tasks(environment_->now())) restorer_.run_once(environment_->now().steady, {});
}

void DrivenInstance::process() {
  work();
  for (queue_new_records(); !order_.empty(); queue_new_records()) {
    const weir::Record& next = order_.take();
    tasks_.add(cluster_.fetch({next.topic, next.partition}, next.offset, next.offset + 1));
    work();
  }
}

void DrivenInstance::queue_new_records() {
  while (global_thread_ && global_thread_->run_once()) {
  }
  for (; seen_ < cluster_.history().size(); ++seen_) {
    const weir::Record& record = cluster_.history()[seen_]->record;
    const auto position = positions_.find({record.topic, record.partition});
    if (position == positions_.end() || record.offset < position->second) continue;
    position->second = record.offset + 1;
    order_.add(record);
  }
}

// There is more than one record to process only after `max.task.idle.ms` has held some back.
void DrivenInstance::work() {
  const Now now = environment_->now();
  tasks_.resume_drained_partitions();
  for (tasks_.refresh_lags(); tasks_.process(1, now) > 0; tasks_.refresh_lags()) {
    tasks_.punctuate(now);
    commit_if_due();
  }
  collector_.throw_if_failed();
}

void DrivenInstance::punctuate() {
  tasks_.refresh_lags();
  tasks_.punctuate(environment_->now());
  commit_if_due();
  process();
}

void DrivenInstance::commit_if_due() {
  if (commit_each_record_ || tasks_.commit_requested() || tasks_.stores_are_full()) tasks_.commit().value();
}

void DrivenInstance::commit() {
  while (tasks_.commit_needed()) {
    tasks_.commit().value();
    process();
  }
}

void DrivenInstance::close() {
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
