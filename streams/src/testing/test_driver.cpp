#include <algorithm>
#include <chrono>
#include <functional>
#include <limits>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/streams/testing.hpp>

#include "client/src/host/host.hpp"
#include "consumer/src/topic_pattern.hpp"
#include "streams/src/base/arithmetic.hpp"
#include "streams/src/config/streams_config.hpp"
#include "streams/src/group/task_plan.hpp"
#include "streams/src/testing/driven_instance.hpp"
#include "streams/src/testing/test_plan.hpp"

namespace weir::streams {
namespace {

TestDriverOptions checked(TestDriverOptions options) {
  check_partition_counts(options.partitions, options.topics);
  if (options.wall_clock_time < 0) misuse("the wall clock cannot start at {}", options.wall_clock_time);

  Config& config = options.config;
  if (config.application_id.empty()) config.application_id = "test";
  // Nothing connects to it, but a config without one is not valid.
  config.client.bootstrap_servers = {"test-driver.invalid:9092"};
  validate(config).value();
  config.num_stream_threads = 1;
  // Such a test does not care about the wall clock, and may well use real timestamps.
  if (options.wall_clock_time == 0) {
    const Timestamp now = client::host().wall_time();
    config.max_timestamp_ahead = client::Millis(detail::time_after(now, config.max_timestamp_ahead.count()));
  }
  return options;
}

}  // namespace

class TestDriver::Impl {
 public:
  Impl(const Topology& topology, TestDriverOptions options)
      : options_(checked(std::move(options))),
        plan_(plan_for_test(topology, options_.config.application_id, options_.topics)),
        producer_(producer_config(options_.config, "test-driver")),
        cluster_(options_.topics, options_.partitions, producer_) {
    cluster_.wall_clock_time = options_.wall_clock_time;
    plan();
    start();
  }

  const MemoryCluster& cluster() const { return cluster_; }

  void pipe(const ProducerRecord& record) {
    check_is_input(inputs_, record.topic);
    check_running();
    cluster_.append(cluster_.route(record).value());
    drive(&DrivenInstance::process);
  }

  void pause(const std::string& topic, std::optional<std::int32_t> partition) {
    for (const TopicPartition& each : partitions_of(topic, partition)) {
      cluster_.paused.try_emplace(each, cluster_.end_offset(each));
    }
  }

  /// No count ends the pause.
  void release(const std::string& topic, std::optional<std::int32_t> partition, std::optional<std::int64_t> records) {
    if (records.value_or(0) < 0) misuse("cannot step by {} records", *records);
    for (const TopicPartition& each : partitions_of(topic, partition)) {
      const auto paused = cluster_.paused.find(each);
      if (paused == cluster_.paused.end()) continue;
      if (records) {
        paused->second += std::min(*records, cluster_.end_offset(each) - paused->second);
      } else {
        cluster_.paused.erase(paused);
      }
    }
    drive(&DrivenInstance::on_released);
  }

  DrivenInstance::LeftOut left_out() const {
    const auto present = instance_ ? instance_->left_out() : DrivenInstance::LeftOut{};
    return {left_out_before_.dropped + present.dropped, left_out_before_.late + present.late};
  }

  void advance_wall_clock(std::chrono::milliseconds duration) {
    if (duration.count() < 0 || duration.count() > std::numeric_limits<Timestamp>::max() - cluster_.wall_clock_time) {
      misuse("the wall clock cannot advance by {} ms", duration.count());
    }
    check_running();
    cluster_.wall_clock_time += duration.count();
    drive(&DrivenInstance::punctuate);
  }

  /// Ends the instance if `action` throws, as a stream thread would end.
  void drive(const std::function<void(DrivenInstance&)>& action) {
    check_running();
    try {
      action(*instance_);
    } catch (...) {
      failure_ = current_error();
      throw;
    }
  }

  void start() {
    left_out_before_ = left_out();
    instance_.reset();
    failure_.reset();
    try {
      instance_.emplace(options_.config, plan_, cluster_, options_.commit_each_record);
    } catch (...) {
      failure_ = current_error();
      throw;
    }
    drive([&](DrivenInstance& instance) {
      instance.assign(tasks_);
      instance.punctuate();
    });
  }

  const weir::Record* peek(const std::string& topic) const {
    const auto records = cluster_.written_to(topic);
    if (records.empty()) check_is_output(plan_, options_.config.errors_dead_letter_queue_topic_name, topic);
    const std::size_t read = read_.contains(topic) ? read_.at(topic) : 0;
    return read < records.size() ? &records[read]->record : nullptr;
  }

  const weir::Record& take(const std::string& topic) {
    const weir::Record* record = peek(topic);
    if (record == nullptr) misuse("the topic '{}' has no unread record", topic);
    ++read_[topic];
    return *record;
  }

  detail::TypedStore& find_store(std::string_view name, std::int32_t partition) {
    check_running();
    if (auto* store = instance_->find_store(name, partition)) return *store;
    std::set<std::string> names;
    for (const auto& subtopology : plan_.subtopologies) {
      for (const auto& store : subtopology.stores) names.insert(store.spec.name);
    }
    if (names.contains(std::string(name))) misuse("the store '{}' has no partition {}", name, partition);
    misuse("the topology has no store '{}'; it has [{}]", name, fmt::join(names, ", "));
  }

 private:
  /// Works out the tasks and the sizes of the internal topics, as the leader of the group does.
  void plan() {
    PartitionCounts sources;
    for (const auto& topic : plan_.source_topics()) sources[topic] = cluster_.partition_count(topic);
    TaskPlan planned = plan_tasks(plan_.layout(), sources).value();
    for (const NewTopic& topic : planned.internal_topics) cluster_.set_partition_count(topic.name, topic.partitions);
    tasks_ = std::move(planned.tasks);
  }

  Partitions partitions_of(const std::string& topic, std::optional<std::int32_t> partition) const {
    check_is_input(inputs_, topic);
    if (is_global_topic(plan_, topic)) {
      misuse("the topic '{}' of a global store cannot be paused", topic);
    }
    const std::int32_t count = cluster_.partition_count(topic);
    if (partition && (*partition < 0 || *partition >= count))
      misuse("the topic '{}' has no partition {}", topic, *partition);
    Partitions partitions;
    for (std::int32_t index = 0; index < count; ++index) {
      if (partition.value_or(index) == index) partitions.push_back({topic, index});
    }
    return partitions;
  }

  void check_running() const {
    if (!failure_) return;
    throw Exception(
        {ErrorCode::illegal_state, "the topology has failed and was not restarted: " + failure_->message()});
  }

  TestDriverOptions options_;
  Plan plan_;
  ProducerConfig producer_;
  MemoryCluster cluster_;
  std::vector<TaskInfo> tasks_;
  std::set<std::string> inputs_ = topics_read_by(plan_);
  /// How many of each topic's records the test has read.
  std::map<std::string, std::size_t> read_;
  std::optional<Error> failure_;
  /// By the runs before this one.
  DrivenInstance::LeftOut left_out_before_;
  std::optional<DrivenInstance> instance_;
};

TestDriver::TestDriver(const Topology& topology, TestDriverOptions options)
    : impl_(std::make_unique<Impl>(topology, std::move(options))) {}

TestDriver::~TestDriver() = default;

const std::vector<weir::Record>& TestDriver::written() const { return impl_->cluster().written(); }
Timestamp TestDriver::wall_clock_time() const { return impl_->cluster().wall_clock_time; }
void TestDriver::advance_wall_clock(std::chrono::milliseconds duration) { impl_->advance_wall_clock(duration); }
void TestDriver::commit() { impl_->drive(&DrivenInstance::commit); }
void TestDriver::crash_and_restart() { impl_->start(); }

void TestDriver::pause(const std::string& topic, std::optional<std::int32_t> partition) {
  impl_->pause(topic, partition);
}

void TestDriver::step(const std::string& topic, std::optional<std::int32_t> partition, std::int64_t records) {
  impl_->release(topic, partition, records);
}

void TestDriver::resume(const std::string& topic, std::optional<std::int32_t> partition) {
  impl_->release(topic, partition, std::nullopt);
}

std::uint64_t TestDriver::dropped_records() const { return impl_->left_out().dropped; }
std::uint64_t TestDriver::late_records() const { return impl_->left_out().late; }

void TestDriver::restart() {
  impl_->drive(&DrivenInstance::close);
  impl_->start();
}

void TestDriver::pipe(const std::string& topic, const TestRecord<NullableBytes, NullableBytes>& record) {
  std::vector<HeaderView> headers;
  headers.reserve(record.headers.size());
  for (const Header& header : record.headers) headers.push_back({header.key, header.value});
  impl_->pipe({.topic = topic,
               .partition = record.partition,
               .key = record.key,
               .value = record.value,
               .headers = headers,
               .timestamp = record.timestamp});
}

const weir::Record* TestDriver::peek(const std::string& topic) const { return impl_->peek(topic); }
const weir::Record& TestDriver::take(const std::string& topic) { return impl_->take(topic); }

detail::TypedStore& TestDriver::find_store(std::string_view name, std::int32_t partition) {
  return impl_->find_store(name, partition);
}

void TestDriver::throw_wrong_store_type(std::string_view name) {
  misuse("the store '{}' is of another kind, or has other key or value types", name);
}

}  // namespace weir::streams
