#include "producer/src/identity/transaction_exchange.hpp"

#include <map>
#include <ranges>

#include <fmt/core.h>

namespace weir::producer {
namespace {

using Answers = std::map<TopicPartition, ErrorCode>;

template <class Topic>
Topic& entry_for(std::vector<Topic>& topics, const std::string& name) {
  if (topics.empty() || topics.back().name != name) topics.push_back({.name = name});
  return topics.back();
}

// When one partition is refused, a coordinator answers `operation_not_attempted` for the rest.
int severity(const Error& error) {
  if (error.code() == ErrorCode::operation_not_attempted) return 0;
  if (error.recovery() == Recovery::retry) return 1;
  return recovery_from_coordinator(error.code()) == Recovery::fatal ? 3 : 2;
}

std::optional<Error> worst_error(const Answers& answers, const auto& asked, const std::string& refusal) {
  std::optional<Error> worst;
  for (const TopicPartition& partition : asked) {
    const auto answer = answers.find(partition);
    if (answer != answers.end() && answer->second == ErrorCode::none) continue;
    const Error error = answer != answers.end()
                            ? Error(answer->second, refusal)
                            : Error(ErrorCode::malformed_response, "the coordinator's answer left out the partition")
                                  .with_recovery(Recovery::retry);
    if (!worst || severity(error) > severity(*worst)) worst = error.with_partition(partition);
  }
  return worst;
}

std::optional<Error> check_producer_id(std::int64_t id, std::int16_t epoch) {
  if (id >= 0 && epoch >= 0) return std::nullopt;
  return Error(ErrorCode::malformed_response, "the coordinator gave a negative producer id or epoch");
}

}  // namespace

TransactionProtocol protocol_offered(const client::Exchange& exchange) {
  if (!exchange.features) return TransactionProtocol::v1;
  const auto level = exchange.features->find("transaction.version");
  return level != exchange.features->end() && level->second >= 2 ? TransactionProtocol::v2 : TransactionProtocol::v1;
}

protocol::Versions versions_under(TransactionProtocol protocol, protocol::ApiKey api) {
  const bool is_v2 = protocol == TransactionProtocol::v2;
  switch (api) {
    case protocol::ApiKey::produce:
      return is_v2 ? protocol::since(12) : protocol::until(11);
    case protocol::ApiKey::end_txn:
      return is_v2 ? protocol::since(5) : protocol::until(4);
    // Older versions of these two would drop the fields that fence a zombie.
    case protocol::ApiKey::txn_offset_commit:
      return is_v2 ? protocol::since(5) : protocol::Versions{3, 4};
    case protocol::ApiKey::init_producer_id:
      return protocol::since(3);
    default:
      return {};
  }
}

protocol::AddPartitionsToTxnRequest add_partitions_request(const std::string& transactional_id, ProducerId producer,
                                                           std::span<const TopicPartition> partitions) {
  protocol::AddPartitionsToTxnRequest request{transactional_id, producer.id, producer.epoch};
  for (const auto& [topic, partition] : partitions) {
    entry_for(request.v3_and_below_topics, topic).partitions.push_back(partition);
  }
  return request;
}

protocol::TxnOffsetCommitRequest offset_commit_request(const std::string& transactional_id, ProducerId producer,
                                                       const Offsets& offsets, const GroupMetadata& group) {
  protocol::TxnOffsetCommitRequest request{.transactional_id = transactional_id,
                                           .group_id = group.group_id,
                                           .producer_id = producer.id,
                                           .producer_epoch = producer.epoch,
                                           .generation_id_or_member_epoch = group.generation_id,
                                           .member_id = group.member_id,
                                           .group_instance_id = group.group_instance_id};
  for (const auto& [partition, position] : offsets) {
    entry_for(request.topics, partition.topic)
        .partitions.push_back({partition.partition, position.offset, position.leader_epoch, position.metadata});
  }
  return request;
}

std::optional<Error> find_error(const protocol::InitProducerIdResponse& response, const ProducerConfig& config) {
  if (response.error_code == ErrorCode::none) return check_producer_id(response.producer_id, response.producer_epoch);
  if (response.error_code == ErrorCode::invalid_transaction_timeout) {
    return Error(response.error_code,
                 fmt::format("transaction.timeout.ms ({} ms) is above the broker's transaction.max.timeout.ms",
                             config.transaction_timeout.count()));
  }
  return Error(response.error_code,
               fmt::format("the coordinator gave no producer id for transactional.id {}", config.transactional_id));
}

std::optional<Error> find_error(const protocol::AddPartitionsToTxnResponse& response,
                                std::span<const TopicPartition> partitions) {
  Answers answers;
  for (const auto& topic : response.results_by_topic_v3_and_below) {
    for (const auto& [partition, code] : topic.results_by_partition) answers[{topic.name, partition}] = code;
  }
  return worst_error(answers, partitions, "the coordinator did not add the partition to the transaction");
}

std::optional<Error> find_error(const protocol::AddOffsetsToTxnResponse& response, const std::string& group_id) {
  if (response.error_code == ErrorCode::none) return std::nullopt;
  return Error(response.error_code, fmt::format("the coordinator did not add group {} to the transaction", group_id));
}

std::optional<Error> find_error(const protocol::TxnOffsetCommitResponse& response, const Offsets& offsets,
                                const TopicNames& names, const std::string& group_id) {
  using enum ErrorCode;
  Answers answers;
  for (const auto& topic : response.topics) {
    const auto by_id = topic.topic_id.is_zero() ? names.end() : names.find(topic.topic_id);
    const std::string& name = by_id != names.end() ? by_id->second : topic.name;
    for (const auto& [partition, code] : topic.partitions) {
      // Version 6 tells these two apart. An application sees the same code whatever its brokers' release.
      answers[{name, partition}] = code == group_id_not_found || code == stale_member_epoch ? illegal_generation : code;
    }
  }
  std::optional<Error> error =
      worst_error(answers, std::views::keys(offsets), fmt::format("group {} did not take the offset", group_id));
  if (!error) return error;
  const ErrorCode code = error->code();
  const bool is_zombie = code == illegal_generation || code == unknown_member_id || code == fenced_instance_id;
  return is_zombie ? error->with_context("the consumer's partitions may have a new owner") : error;
}

std::optional<Error> find_error(const protocol::EndTxnResponse& response, TransactionProtocol protocol) {
  if (response.error_code == ErrorCode::invalid_txn_state) {
    return Error(response.error_code,
                 "the coordinator has already ended the transaction, as it does after transaction.timeout.ms");
  }
  if (response.error_code != ErrorCode::none) {
    return Error(response.error_code, "the coordinator did not end the transaction");
  }
  if (protocol == TransactionProtocol::v1) return std::nullopt;
  return check_producer_id(response.producer_id, response.producer_epoch);
}

Recovery recovery_from_batch(ErrorCode code) {
  using enum ErrorCode;
  const bool is_fatal = code == producer_fenced || code == transactional_id_authorization_failed ||
                        code == cluster_authorization_failed || code == invalid_producer_id_mapping ||
                        code == unsupported_version || code == inconsistent_cluster_id || code == closed;
  return is_fatal ? Recovery::fatal : Recovery::abort_transaction;
}

Recovery recovery_from_coordinator(ErrorCode code) {
  const bool is_fatal = code == ErrorCode::invalid_producer_epoch || code == ErrorCode::invalid_txn_state;
  return is_fatal ? Recovery::fatal : recovery_from_batch(code);
}

Error explain_fencing(const Error& error, const ProducerConfig& config) {
  if (error.code() != ErrorCode::producer_fenced && error.code() != ErrorCode::invalid_producer_epoch) return error;
  const Error fenced(ErrorCode::producer_fenced,
                     fmt::format("another producer has taken over transactional.id {}, or a transaction outlasted "
                                 "transaction.timeout.ms ({} ms)",
                                 config.transactional_id, config.transaction_timeout.count()));
  return error.broker() ? fenced.with_broker(*error.broker()) : fenced;
}

}  // namespace weir::producer
