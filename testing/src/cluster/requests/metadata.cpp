#include <set>
#include <string>
#include <utility>

#include "protocol/src/topic_name.hpp"
#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

using protocol::MetadataResponse;

MetadataResponse::Topic metadata_of(const Controller& controller, const Topic& topic) {
  MetadataResponse::Topic described{.name = topic.name, .topic_id = topic.id, .is_internal = topic.is_internal};
  described.partitions.reserve(topic.partitions.size());
  for (const auto& partition : topic.partitions) {
    described.partitions.push_back(
        {.error_code = partition->leader() == no_node ? ErrorCode::leader_not_available : ErrorCode::none,
         .partition_index = partition->name().partition,
         .leader_id = partition->leader(),
         .leader_epoch = partition->leader_epoch(),
         .replica_nodes = partition->replicas()});
    MetadataResponse::Partition& part = described.partitions.back();
    for (const std::int32_t id : partition->replicas()) {
      (controller.broker(id).is_alive ? part.isr_nodes : part.offline_replicas).push_back(id);
    }
  }
  return described;
}

MetadataResponse::Topic metadata_by_name(Model& model, const std::string& name, bool may_create) {
  Controller& controller = model.controller;
  if (const Topic* topic = controller.find(name)) return metadata_of(controller, *topic);
  if (!protocol::is_topic_name(name)) return {.error_code = ErrorCode::invalid_topic, .name = name};
  // The request that creates a topic does not learn of it yet.
  if (may_create && model.context.settings.auto_create_topics) {
    if (auto planned = controller.plan({.name = name})) controller.create(std::move(*planned));
  }
  return {.error_code = ErrorCode::unknown_topic_or_partition, .name = name};
}

protocol::FindCoordinatorResponse::Coordinator coordinator_of(const Controller& controller, std::int8_t type,
                                                              const std::string& key) {
  const auto refuse = [&](ErrorCode code) {
    return protocol::FindCoordinatorResponse::Coordinator{
        .key = key, .node_id = no_node, .port = -1, .error_code = code};
  };
  if (type != 0 && type != 1) return refuse(ErrorCode::invalid_request);
  const std::int32_t id = controller.home_of(type == 0 ? Coordinator::group : Coordinator::transaction, key).leader();
  if (id == no_node) return refuse(ErrorCode::coordinator_not_available);
  return {key, id, std::string(broker_host), controller.broker(id).port};
}

}  // namespace

void handle(Model& model, Call& call, const protocol::MetadataRequest& request) {
  const Controller& controller = model.controller;
  MetadataResponse response{.cluster_id = controller.cluster_id()};
  for (const Broker& broker : controller.brokers()) {
    if (broker.is_alive) response.brokers.push_back(broker.as<MetadataResponse::Broker>());
  }
  if (!response.brokers.empty()) response.controller_id = response.brokers.front().node_id;
  if (!request.topics) {
    for (const auto& [name, topic] : controller.topics()) response.topics.push_back(metadata_of(controller, topic));
    return call.reply.send(response);
  }

  std::set<Uuid> ids;
  std::set<std::string> names;
  for (const auto& asked : *request.topics) {
    if (asked.topic_id.is_zero()) {
      names.insert(asked.name.value_or(""));
    } else {
      ids.insert(asked.topic_id);
    }
  }
  for (const Uuid& id : ids) {
    const Topic* topic = controller.find(id);
    response.topics.push_back(topic != nullptr
                                  ? metadata_of(controller, *topic)
                                  : MetadataResponse::Topic{ErrorCode::unknown_topic_id, std::nullopt, id});
  }
  // As in Kafka, one id makes the names count for nothing.
  if (!ids.empty()) names.clear();
  for (const std::string& name : names) {
    response.topics.push_back(metadata_by_name(model, name, request.allow_auto_topic_creation));
  }
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::FindCoordinatorRequest& request) {
  protocol::FindCoordinatorResponse response;
  if (call.version < 4) {
    const auto found = coordinator_of(model.controller, request.key_type, request.key);
    response = {.error_code = found.error_code, .node_id = found.node_id, .host = found.host, .port = found.port};
  }
  for (const std::string& key : request.coordinator_keys) {
    response.coordinators.push_back(coordinator_of(model.controller, request.key_type, key));
  }
  call.reply.send(response);
}

}  // namespace weir::testing::model
