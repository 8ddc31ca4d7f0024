#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "testing/src/cluster/requests/handlers.hpp"

namespace weir::testing::model {
namespace {

/// Versions before `first_fenced` have another word for a producer that is fenced.
ErrorCode in_words_of(const Call& call, protocol::Version first_fenced, ErrorCode error) {
  return error == ErrorCode::producer_fenced && call.version < first_fenced ? ErrorCode::invalid_producer_epoch : error;
}

Grant init_producer(Model& model, const Call& call, const protocol::InitProducerIdRequest& request) {
  if ((request.producer_id == -1) != (request.producer_epoch == -1)) return {ErrorCode::invalid_request};
  if (!request.transactional_id) return {.producer = {model.transactions.new_producer_id(), 0}};
  const std::int32_t timeout_ms = request.transaction_timeout_ms;
  if (timeout_ms <= 0 || timeout_ms > model.context.settings.transaction_max_timeout_ms) {
    return {ErrorCode::invalid_transaction_timeout};
  }
  const std::string& id = *request.transactional_id;
  if (const ErrorCode error = model.transactions.check(id, call.broker); error != ErrorCode::none) return {error};
  std::optional<ProducerEpoch> current;
  if (request.producer_id != -1) current = ProducerEpoch{request.producer_id, request.producer_epoch};
  return model.transactions.init(id, Millis(timeout_ms), current);
}

ErrorCode add_to_transaction(Model& model, const Call& call, const std::string& id, ProducerEpoch producer,
                             std::span<const TopicPartition> partitions) {
  const ErrorCode error = model.transactions.check(id, call.broker);
  return error == ErrorCode::none ? in_words_of(call, 2, model.transactions.add(id, producer, partitions)) : error;
}

}  // namespace

void handle(Model& model, Call& call, const protocol::InitProducerIdRequest& request) {
  const Grant grant = init_producer(model, call, request);
  call.reply.send(protocol::InitProducerIdResponse{.error_code = in_words_of(call, 4, grant.error),
                                                   .producer_id = grant.producer.id,
                                                   .producer_epoch = grant.producer.epoch});
}

void handle(Model& model, Call& call, const protocol::AddPartitionsToTxnRequest& request) {
  std::vector<TopicPartition> partitions;
  for (const auto& topic : request.v3_and_below_topics) {
    for (const std::int32_t index : topic.partitions) partitions.push_back({topic.name, index});
  }
  const auto exists = [&](const TopicPartition& name) {
    return model.controller.find(name.topic, name.partition) != nullptr;
  };
  ErrorCode error = ErrorCode::operation_not_attempted;
  if (std::ranges::all_of(partitions, exists)) {
    error = add_to_transaction(model, call, request.v3_and_below_transactional_id,
                               {request.v3_and_below_producer_id, request.v3_and_below_producer_epoch}, partitions);
  }
  protocol::AddPartitionsToTxnResponse response;
  auto& topics = response.results_by_topic_v3_and_below;
  for (const TopicPartition& name : partitions) {
    if (topics.empty() || topics.back().name != name.topic) topics.push_back({name.topic});
    topics.back().results_by_partition.push_back(
        {name.partition, exists(name) ? error : ErrorCode::unknown_topic_or_partition});
  }
  call.reply.send(response);
}

void handle(Model& model, Call& call, const protocol::AddOffsetsToTxnRequest& request) {
  const TopicPartition& home = model.controller.home_of(Coordinator::group, request.group_id).name();
  call.reply.send(protocol::AddOffsetsToTxnResponse{
      .error_code = add_to_transaction(model, call, request.transactional_id,
                                       {request.producer_id, request.producer_epoch}, std::span(&home, 1))});
}

void handle(Model& model, Call& call, const protocol::EndTxnRequest& request) {
  Grant grant{model.transactions.check(request.transactional_id, call.broker)};
  if (grant.error == ErrorCode::none) {
    grant = model.transactions.end(request.transactional_id, {request.producer_id, request.producer_epoch},
                                   request.committed, call.version >= 5);
  }
  call.reply.send(protocol::EndTxnResponse{.error_code = in_words_of(call, 2, grant.error),
                                           .producer_id = grant.producer.id,
                                           .producer_epoch = grant.producer.epoch});
}

}  // namespace weir::testing::model
