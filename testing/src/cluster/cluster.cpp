#include <span>
#include <utility>

#include <fmt/core.h>

#include <weir/testing/cluster.hpp>

#include "producer/src/base/partitioner.hpp"
#include "testing/src/cluster/log/lookups.hpp"
#include "testing/src/cluster/server.hpp"

namespace weir::testing {
namespace {

using model::Broker;
using model::Model;

Error moved_from() { return {ErrorCode::closed, "the cluster has been moved from"}; }

Result<const model::Topic*> users_topic(const Model& state, std::string_view name) {
  const model::Topic* topic = state.controller.find(name);
  if (topic != nullptr && !topic->is_internal) return topic;
  const Error error = topic == nullptr ? Error(ErrorCode::unknown_topic_or_partition, "the topic does not exist")
                                       : Error(ErrorCode::invalid_topic, "the topic is the cluster's own");
  return error.with_topic(std::string(name));
}

Result<void> check_partition(const model::Topic& topic, std::int32_t index) {
  if (topic.find(index) != nullptr) return {};
  return Error(ErrorCode::unknown_topic_or_partition,
               fmt::format("partition {} is out of range: the topic has {}", index, topic.partitions.size()))
      .with_topic(topic.name);
}

Result<void> check_broker(const Model& state, std::int32_t id) {
  const std::int32_t count = state.context.settings.brokers;
  if (id >= 1 && id <= count) return {};
  return Error(ErrorCode::invalid_argument, fmt::format("there is no broker {}: the ids are 1 to {}", id, count));
}

Result<void> check_running(const Model& state, std::int32_t id) {
  if (Result<void> known = check_broker(state, id); !known) return known;
  if (state.controller.broker(id).status == Broker::Status::running) return {};
  return Error(ErrorCode::broker_not_available, "the broker is not running").with_broker(id);
}

Result<void> set_status(Model& state, std::int32_t id, Broker::Status status) {
  Result<void> allowed = status == Broker::Status::paused ? check_running(state, id) : check_broker(state, id);
  if (allowed) state.set_status(id, status);
  return allowed;
}

Result<void> move_leaders(Model& state, std::span<const std::shared_ptr<model::Partition>> partitions,
                          std::int32_t id) {
  Result<void> allowed = check_running(state, id);
  if (allowed) state.controller.move_leaders(partitions, id);
  return allowed;
}

Result<std::int64_t> append_to(model::Partition& partition, const ProducerRecord& record, Timestamp now) {
  const model::LogConfig& config = partition.log().config();
  if (record.timestamp.value_or(0) < 0) return Error(ErrorCode::invalid_argument, "the timestamp is negative");
  if (config.compacts && !record.key) {
    return Error(ErrorCode::invalid_record, "a compacted topic takes no record without key");
  }
  const protocol::NewRecord fields{record.timestamp.value_or(now), record.key, record.value, record.headers};
  if (const std::size_t size = protocol::batch_size_for(fields); std::cmp_greater(size, config.max_message_bytes)) {
    return Error(ErrorCode::message_too_large,
                 fmt::format("the record takes {} bytes, and max.message.bytes is {}", size, config.max_message_bytes));
  }
  if (std::cmp_greater(record.headers.size(), protocol::default_record_headers)) {
    return Error(ErrorCode::invalid_record,
                 fmt::format("a record has at most {} headers", protocol::default_record_headers));
  }
  model::Batch batch = model::single_batch(fields);
  if (config.stamps_append_time) batch.set_max_timestamp(now, TimestampType::log_append_time);
  return partition.append(std::move(batch));
}

}  // namespace

class Cluster::Impl : public model::Server {
 public:
  /// For the records without key or partition. The server's lock guards it.
  std::map<std::string, std::uint32_t> turns;
};

Result<Cluster> Cluster::start(const ClusterOptions& options) {
  auto settings = model::Settings::parse(options.brokers, options.configs);
  if (!settings) return settings.error();
  auto impl = std::make_unique<Impl>();
  if (const Result<void> started = impl->start(std::move(*settings)); !started) return started.error();
  return Cluster(std::move(impl));
}

Cluster::Cluster(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Cluster::Cluster(Cluster&&) noexcept = default;
Cluster& Cluster::operator=(Cluster&&) noexcept = default;
Cluster::~Cluster() = default;

std::vector<std::string> Cluster::bootstrap_servers() const {
  if (!impl_) return {};
  return impl_->look([](const Model& state) {
    std::vector<std::string> servers;
    for (const Broker& broker : state.controller.brokers()) {
      servers.push_back(fmt::format("{}:{}", model::broker_host, broker.port));
    }
    return servers;
  });
}

ClientConfig Cluster::client_config() const { return {.bootstrap_servers = bootstrap_servers()}; }

Result<void> Cluster::create_topic(const std::string& name, std::int32_t partitions,
                                   const std::map<std::string, std::string>& configs) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) -> Result<void> {
    auto planned =
        state.controller.plan({.name = name, .partitions = partitions, .configs = {configs.begin(), configs.end()}});
    if (!planned) return planned.error().with_topic(name);
    state.controller.create(std::move(*planned));
    return {};
  });
}

std::map<std::string, std::int32_t> Cluster::topics() const {
  if (!impl_) return {};
  return impl_->look([](const Model& state) {
    std::map<std::string, std::int32_t> counts;
    for (const auto& [name, topic] : state.controller.topics()) {
      if (!topic.is_internal) counts[name] = static_cast<std::int32_t>(topic.partitions.size());
    }
    return counts;
  });
}

Result<std::int64_t> Cluster::append(const ProducerRecord& record) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) -> Result<std::int64_t> {
    const auto found = users_topic(state, record.topic);
    if (!found) return found.error();
    const model::Topic& topic = **found;
    std::int32_t index = record.partition.value_or(0);
    if (!record.partition) {
      const auto hash = producer::hash_key(Partitioner::murmur2_random, record.key);
      index = static_cast<std::int32_t>((hash ? *hash : impl_->turns[topic.name]++) % topic.partitions.size());
    }
    if (const Result<void> known = check_partition(topic, index); !known) return known.error();
    auto offset = append_to(*topic.find(index), record, state.context.agenda.wall_time());
    if (!offset) return offset.error().with_partition({topic.name, index});
    return offset;
  });
}

Result<std::vector<Record>> Cluster::read(const std::string& topic) const {
  if (!impl_) return moved_from();
  return impl_->look([&](const Model& state) -> Result<std::vector<Record>> {
    const auto found = users_topic(state, topic);
    if (!found) return found.error();
    std::vector<Record> records;
    for (const auto& each : (*found)->partitions)
      model::read_committed(each->log(), each->name(), state.codec, records);
    return records;
  });
}

Result<PartitionOffsets> Cluster::record_ends(const std::string& topic) const {
  if (!impl_) return moved_from();
  return impl_->look([&](const Model& state) -> Result<PartitionOffsets> {
    const auto found = users_topic(state, topic);
    if (!found) return found.error();
    PartitionOffsets ends;
    for (const auto& each : (*found)->partitions) ends[each->name()] = model::committed_end(each->log(), state.codec);
    return ends;
  });
}

Offsets Cluster::committed_offsets(const std::string& group) const {
  if (!impl_) return {};
  return impl_->look([&](const Model& state) {
    const auto found = state.groups.all().find(group);
    return found == state.groups.all().end() ? Offsets() : found->second.offsets.all();
  });
}

bool Cluster::has_open_transactions() const {
  return impl_ && impl_->look([](const Model& state) { return state.transactions.has_open(); });
}

Result<void> Cluster::stop_broker(std::int32_t broker) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) { return set_status(state, broker, Broker::Status::stopped); });
}

Result<void> Cluster::pause_broker(std::int32_t broker) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) { return set_status(state, broker, Broker::Status::paused); });
}

Result<void> Cluster::start_broker(std::int32_t broker) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) { return set_status(state, broker, Broker::Status::running); });
}

Result<void> Cluster::move_leader(const TopicPartition& partition, std::int32_t broker) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) -> Result<void> {
    const auto found = users_topic(state, partition.topic);
    if (!found) return found.error();
    if (Result<void> known = check_partition(**found, partition.partition); !known) return known;
    return move_leaders(
        state, std::span((*found)->partitions).subspan(static_cast<std::size_t>(partition.partition), 1), broker);
  });
}

Result<void> Cluster::move_group_coordinators(std::int32_t broker) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) {
    return move_leaders(state, state.controller.topic_of(model::Coordinator::group).partitions, broker);
  });
}

Result<void> Cluster::move_transaction_coordinators(std::int32_t broker) {
  if (!impl_) return moved_from();
  return impl_->change([&](Model& state) {
    return move_leaders(state, state.controller.topic_of(model::Coordinator::transaction).partitions, broker);
  });
}

void Cluster::clean_logs() {
  if (!impl_) return;
  impl_->change([](Model& state) {
    for (const auto& [name, topic] : state.controller.topics()) {
      for (const auto& partition : topic.partitions) partition->clean(model::Cleaning::by_batch);
    }
    return true;
  });
}

}  // namespace weir::testing
