#include <functional>

#include <fmt/core.h>

#include "client/src/admin/admin_impl.hpp"
#include "protocol/src/messages/by_topic.hpp"
#include "protocol/src/messages/delete_records.hpp"
#include "protocol/src/messages/list_offsets.hpp"

namespace weir {
namespace {

using client::Cluster;
using client::NodeId;
using client::Operation;
using client::Route;

struct Answer {
  ErrorCode code = ErrorCode::none;
  std::int64_t offset = 0;
};
using Answers = std::map<TopicPartition, Answer>;

/// Asks one leader about its partitions, each with a number: an offset or a timestamp.
using Question = std::function<Result<Answers>(Route, const PartitionOffsets&)>;

std::vector<std::string> topics_of(const PartitionOffsets& partitions) {
  std::vector<std::string> topics;
  for (const auto& [partition, number] : partitions) {
    if (topics.empty() || topics.back() != partition.topic) topics.push_back(partition.topic);
  }
  return topics;
}

/// Fails unless every partition exists and has a leader. One that is missing comes first, since waiting will not help.
Result<std::map<NodeId, PartitionOffsets>> split_by_leader(const Cluster& cluster, const PartitionOffsets& partitions) {
  for (const auto& [partition, number] : partitions) {
    const auto topic = client::require_topic(cluster, partition.topic);
    if (!topic) return topic.error();
    if (!cluster.find_partition(partition)) {
      const auto cause = fmt::format("the topic has only partitions 0 to {}", std::ssize((*topic)->partitions) - 1);
      return client::refusal(ErrorCode::unknown_topic_or_partition, cause).with_partition(partition);
    }
  }
  std::map<NodeId, PartitionOffsets> shares;
  for (const auto& [partition, number] : partitions) {
    const PartitionDescription* found = cluster.find_partition(partition);
    if (!cluster.brokers.contains(found->leader)) {
      return client::refusal(ErrorCode::leader_not_available).with_partition(partition);
    }
    shares[found->leader].emplace(partition, number);
  }
  return shares;
}

/// Whether a missing partition is gone or only new to its leader is for the next metadata to say.
Error leader_refusal(ErrorCode code) {
  switch (code) {
    case ErrorCode::unknown_topic_or_partition:
      return {code, "its leader does not know the partition"};
    case ErrorCode::offset_out_of_range:
      return {code, "the offset is past the end of the partition"};
    case ErrorCode::policy_violation:
      return {code, "the topic's cleanup.policy does not include delete"};
    default:
      return client::refusal(code);
  }
}

/// Asks each partition's leader until it has answered. No partition is asked about again after that.
Result<PartitionOffsets> ask_leaders(Operation& operation, PartitionOffsets pending, const Question& question) {
  PartitionOffsets offsets;
  if (pending.empty()) return offsets;
  return operation.retry([&]() -> Result<PartitionOffsets> {
    const auto cluster = operation.look_up({}, topics_of(pending));
    if (!cluster) return cluster.error();
    const auto shares = split_by_leader(*cluster, pending);
    if (!shares) return shares.error();
    for (const auto& [leader, share] : *shares) {
      const auto answers = question(client::slow_route(leader, cluster->brokers.at(leader)), share);
      if (!answers) return answers.error();
      for (const auto& [partition, number] : share) {
        const auto answer = answers->find(partition);
        if (answer == answers->end()) {
          return Error(ErrorCode::malformed_response, "the answer omits the partition").with_partition(partition);
        }
        if (answer->second.code != ErrorCode::none) {
          return leader_refusal(answer->second.code).with_partition(partition).with_broker(leader);
        }
        offsets[partition] = answer->second.offset;
        pending.erase(partition);
      }
    }
    return offsets;
  });
}

template <class Response, class Entry>
Result<Answers> answers_in(const Result<Response>& response, std::int64_t Entry::* offset) {
  if (!response) return response.error();
  Answers answers;
  for (const auto& topic : response->topics) {
    for (const Entry& entry : topic.partitions) {
      answers[{topic.name, entry.partition_index}] = {entry.error_code, entry.*offset};
    }
  }
  return answers;
}

Result<PartitionOffsets> list_offsets(Operation operation, const std::vector<TopicPartition>& partitions,
                                      std::int64_t timestamp) {
  using Request = protocol::ListOffsetsRequest;
  PartitionOffsets wanted;
  for (const TopicPartition& partition : partitions) wanted.emplace(partition, timestamp);
  return ask_leaders(operation, std::move(wanted), [&](Route leader, const PartitionOffsets& share) {
    Request request{.replica_id = -1, .timeout_ms = operation.broker_timeout_ms()};
    for (const auto& [partition, time] : share) {
      entry_for(request.topics, &Request::Topic::name, partition.topic)
          .partitions.push_back({.partition_index = partition.partition, .timestamp = time});
    }
    return answers_in(operation.send(std::move(leader), std::move(request)), &Request::Response::Partition::offset);
  });
}

}  // namespace

Result<PartitionOffsets> Admin::beginning_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  constexpr std::int64_t earliest = -2;
  return list_offsets(impl_->begin(wait, "list beginning offsets"), partitions, earliest);
}

Result<PartitionOffsets> Admin::end_offsets(const std::vector<TopicPartition>& partitions, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  constexpr std::int64_t latest = -1;
  return list_offsets(impl_->begin(wait, "list end offsets"), partitions, latest);
}

Result<PartitionOffsets> Admin::delete_records(const PartitionOffsets& before, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Request = protocol::DeleteRecordsRequest;
  for (const auto& [partition, offset] : before) {
    if (offset >= 0) continue;
    // Kafka takes -1, which so often stands for "unknown", to mean every record.
    const Error negative(ErrorCode::invalid_argument, "cannot delete records: the offset is negative");
    return negative.with_partition(partition).with_offset(offset);
  }
  Operation operation = impl_->begin(wait, "delete records");
  return ask_leaders(operation, before, [&](Route leader, const PartitionOffsets& share) {
    Request request{.timeout_ms = operation.broker_timeout_ms()};
    for (const auto& [partition, offset] : share) {
      entry_for(request.topics, &Request::Topic::name, partition.topic)
          .partitions.push_back({partition.partition, offset});
    }
    return answers_in(operation.send(std::move(leader), std::move(request)),
                      &Request::Response::Partition::low_watermark);
  });
}

}  // namespace weir
