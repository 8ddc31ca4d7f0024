#include "producer/src/sending/produce_exchange.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

namespace weir::producer {
namespace {

using protocol::ProduceResponse;

constexpr protocol::Version first_with_zstd = 7;
constexpr protocol::Version first_with_topic_ids = 13;

// A broker can give these after it has appended the batch: while it waits for replicas, for one.
bool may_follow_append(ErrorCode code) {
  using enum ErrorCode;
  return code == request_timed_out || code == not_enough_replicas_after_append || code == not_leader_or_follower ||
         code == unknown_topic_or_partition || code == kafka_storage_error || code == unknown_server_error;
}

std::string describe_refusal(const ProduceResponse::Partition& answer, const Attempt& attempt) {
  if (answer.error_code == ErrorCode::message_too_large) {
    return fmt::format("a batch of {} bytes is larger than the topic's max.message.bytes", attempt.bytes->size());
  }
  std::string cause = "the broker refused the batch";
  if (answer.error_code == ErrorCode::invalid_producer_epoch) {
    cause += ", as it does once another producer has taken over or the transaction has timed out";
  }
  if (!answer.record_errors.empty() && answer.record_errors.front().batch_index_error_message) {
    const ProduceResponse::RecordError& first = answer.record_errors.front();
    cause += fmt::format(" because of record {} of its batch: {}", first.batch_index, *first.batch_index_error_message);
  } else if (answer.error_message && !answer.error_message->empty()) {
    cause += ": " + *answer.error_message;
  }
  return cause;
}

std::optional<client::LeaderHint> find_hint(const ProduceResponse& response, const ProduceResponse::Partition& answer,
                                            const Attempt& attempt) {
  const auto [leader, epoch] = answer.current_leader;
  if (leader < 0 || epoch < 0) return std::nullopt;
  client::LeaderHint hint{attempt.destination->partition, leader, epoch};
  const auto node = std::ranges::find(response.node_endpoints, leader, &ProduceResponse::NodeEndpoint::node_id);
  if (node != response.node_endpoints.end()) hint.broker = client::Broker{{node->host, node->port}, node->rack};
  return hint;
}

AttemptResult read_answer(const ProduceResponse& response, const ProduceResponse::Partition& answer,
                          const Attempt& attempt, client::NodeId node) {
  if (answer.error_code == ErrorCode::none) {
    return {.outcome = {answer.base_offset, answer.log_append_time_ms, Persistence::persisted}};
  }
  if (answer.error_code == ErrorCode::duplicate_sequence_number) {
    return {.outcome = {.persistence = Persistence::persisted}};
  }
  return {.outcome = {.persistence =
                          may_follow_append(answer.error_code) ? Persistence::unknown : Persistence::not_persisted,
                      .error = Error(answer.error_code, describe_refusal(answer, attempt)).with_broker(node)},
          .hint = find_hint(response, answer, attempt),
          .invalid_records = answer.record_errors.size()};
}

std::string_view topic_key(protocol::Version version, const std::string& name, const Uuid& id) {
  if (version < first_with_topic_ids) return name;
  return {reinterpret_cast<const char*>(id.bytes.data()), id.bytes.size()};
}

}  // namespace

client::Route produce_route(const ProducerConfig& config, client::NodeId leader, std::span<const Attempt> attempts) {
  client::Route route{.node = leader, .lane = client::Lane::data, .expects_response = config.acks != Acks::none};
  if (config.compression_type == Compression::zstd) route.versions.min = first_with_zstd;
  if (std::ranges::any_of(attempts, &Uuid::is_zero, &Attempt::topic_id)) route.versions.max = first_with_topic_ids - 1;
  return route;
}

protocol::ProduceRequest produce_request(const ProducerConfig& config, std::span<const Attempt> attempts) {
  const auto timeout =
      std::min<std::int64_t>(config.client.request_timeout.count(), std::numeric_limits<std::int32_t>::max());
  protocol::ProduceRequest request{.acks = static_cast<std::int16_t>(config.acks),
                                   .timeout_ms = static_cast<std::int32_t>(timeout)};
  if (!config.transactional_id.empty()) request.transactional_id = config.transactional_id;
  for (const Attempt& attempt : attempts) {
    const auto& [topic, partition] = attempt.destination->partition;
    if (request.topic_data.empty() || request.topic_data.back().name != topic) {
      request.topic_data.push_back({.name = topic, .topic_id = attempt.topic_id});
    }
    request.topic_data.back().partition_data.push_back({.index = partition, .records = attempt.bytes->view()});
  }
  return request;
}

std::vector<AttemptResult> read_produce_reply(const ProducerConfig& config, std::span<const Attempt> attempts,
                                              const client::Reply<protocol::ProduceRequest>& reply) {
  const client::Exchange& exchange = reply.exchange;
  std::vector<AttemptResult> results(attempts.size());
  if (!reply.response) {
    const Outcome failed{.persistence = exchange.was_sent ? Persistence::unknown : Persistence::not_persisted,
                         .error = reply.response.error()};
    std::ranges::fill(results, AttemptResult{.outcome = failed, .was_sent = exchange.was_sent});
    return results;
  }
  if (config.acks == Acks::none) return results;

  absl::flat_hash_map<std::pair<std::string_view, std::int32_t>, const ProduceResponse::Partition*> answers;
  answers.reserve(attempts.size());
  for (const ProduceResponse::Topic& topic : reply.response->responses) {
    for (const ProduceResponse::Partition& answer : topic.partition_responses) {
      answers[{topic_key(exchange.version, topic.name, topic.topic_id), answer.index}] = &answer;
    }
  }
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    const auto& [topic, partition] = attempts[i].destination->partition;
    const auto answer = answers.find({topic_key(exchange.version, topic, attempts[i].topic_id), partition});
    if (answer != answers.end()) {
      results[i] = read_answer(*reply.response, *answer->second, attempts[i], exchange.node);
    } else {
      results[i].outcome.error = Error(ErrorCode::malformed_response, "the broker's answer left out the partition")
                                     .with_broker(exchange.node)
                                     .with_recovery(Recovery::retry);
    }
  }
  return results;
}

}  // namespace weir::producer
