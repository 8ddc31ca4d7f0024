#include "consumer/src/position/offset_lister.hpp"

#include <set>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "protocol/src/messages/by_topic.hpp"

namespace weir::consumer {
namespace {

using client::NodeId;
using client::Time;
using protocol::ListOffsetsRequest;
using protocol::ListOffsetsResponse;
using Entries = std::map<TopicPartition, ListOffsetsResponse::Partition>;

Entries entries_of(const ListOffsetsResponse& response) {
  Entries entries;
  for (const auto& topic : response.topics) {
    for (const auto& partition : topic.partitions) entries[{topic.name, partition.partition_index}] = partition;
  }
  return entries;
}

Result<ListedOffset> offset_in(const Entries& entries, const TopicPartition& partition, Timestamp time, Uuid topic_id) {
  const auto found = entries.find(partition);
  if (found != entries.end() && found->second.error_code != ErrorCode::none) {
    return Error(found->second.error_code, "the broker refused to look up an offset");
  }
  // A partition always has two ends, even when it is empty.
  if (found == entries.end() || (time < 0 && found->second.offset < 0)) {
    return Error(ErrorCode::offset_not_available, "the broker's answer has no offset");
  }
  return ListedOffset{found->second.offset, topic_id, found->second.leader_epoch};
}

Error too_few_partitions(const std::string& topic, std::size_t count) {
  return {ErrorCode::unknown_topic_or_partition, fmt::format("topic '{}' has only {} partitions", topic, count)};
}

using DescribedTopics = std::map<std::string, const protocol::MetadataResponse::Topic*>;

Result<void> check_exists(const DescribedTopics& topics, const TopicPartition& partition) {
  const auto found = topics.find(partition.topic);
  const ErrorCode code = found == topics.end() ? ErrorCode::leader_not_available : found->second->error_code;
  if (code != ErrorCode::none) return topic_error(partition.topic, code);
  if (partition.partition < std::ssize(found->second->partitions)) return {};
  return too_few_partitions(partition.topic, found->second->partitions.size());
}

}  // namespace

OffsetLister::OffsetLister(const ConsumerConfig& config, client::MetadataSource& metadata, TopicWatcher& watcher)
    : config_(config), metadata_(metadata), watcher_(watcher) {}

void OffsetLister::handle(OffsetQuery query, Time /*now*/) {
  Pending& pending = queries_[next_id_++];
  pending.answer = std::move(query.answer);
  pending.must_exist = query.must_exist;
  for (const auto& [partition, time] : query.times) {
    const bool is_doubted = query.must_exist && !metadata_.cluster()->find_partition(partition);
    pending.lookups.emplace(partition,
                            Lookup{.time = time,
                                   .attempts = client::Retrying(query.deadline, client::Backoff(config_.client)),
                                   .is_doubted = is_doubted,
                                   .is_watched = !is_doubted});
  }
  update_watched_topics();
}

void OffsetLister::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  for (auto& [id, pending] : queries_) advance(id, pending, now, outbox);
  if (std::erase_if(queries_, [](const auto& entry) { return entry.second.lookups.empty(); }) > 0) {
    update_watched_topics();
  }
}

void OffsetLister::advance(QueryId id, Pending& pending, Time now, client::Outbox& outbox) {
  PartitionAnswers<ListedOffset> failures;
  std::map<NodeId, ListOffsetsRequest> requests;
  protocol::MetadataRequest doubted{.allow_auto_topic_creation = false};
  const std::uint64_t round = ++pending.rounds;
  for (auto& [partition, lookup] : pending.lookups) {
    if (alarm_.has_come(lookup.attempts.deadline(), now)) {
      failures.emplace_back(partition, lookup.attempts.timeout("looking up an offset").with_partition(partition));
      continue;
    }
    if (lookup.asked || !alarm_.has_come(lookup.attempts.next_attempt(), now)) continue;

    if (lookup.is_doubted) {
      lookup.asked = Asked{client::no_node, round};
      if (doubted.topics->empty() || doubted.topics->back().name != partition.topic)
        doubted.topics->push_back({.name = partition.topic});
    } else if (const auto leader = find_leader(partition)) {
      lookup.asked = Asked{(*leader)->leader, round};
      lookup.topic_id = metadata_.cluster()->find_topic(partition.topic)->id;
      entry_for(requests[lookup.asked->node].topics, &ListOffsetsRequest::Topic::name, partition.topic)
          .partitions.push_back({partition.partition, (*leader)->leader_epoch, lookup.time});
    } else if (leader.error().recovery() == Recovery::fatal) {
      failures.emplace_back(partition, leader.error());
    } else {
      if (pending.must_exist && leader.error().code() == ErrorCode::unknown_topic_or_partition) {
        lookup.is_doubted = true;
        lookup.attempts.failed(leader.error(), now);
        alarm_.has_come(lookup.attempts.next_attempt(), now);
      }
      lookup.attempts.blocked(leader.error());
      metadata_.request_refresh();
    }
  }

  for (const auto& [partition, failure] : failures) pending.lookups.erase(partition);
  if (!failures.empty()) pending.answer(std::move(failures));
  if (!doubted.topics->empty()) {
    outbox.send({}, std::move(doubted), [this, id, round](const MetadataReply& reply, Time at) {
      settle_doubts(id, {client::no_node, round}, reply, at);
    });
  }
  for (auto& [node, request] : requests) {
    request.replica_id = -1;
    request.isolation_level = config_.isolation_level == IsolationLevel::read_committed ? 1 : 0;
    request.timeout_ms = static_cast<std::int32_t>(config_.client.request_timeout.count());
    outbox.send({.node = node}, std::move(request),
                [this, id, asked = Asked{node, round}](const Reply& reply, Time at) { handle(id, asked, reply, at); });
  }
}

Result<const PartitionDescription*> OffsetLister::find_leader(const TopicPartition& partition) const {
  const client::Cluster& cluster = *metadata_.cluster();
  const PartitionDescription* description = cluster.find_partition(partition);
  if (description && description->leader != client::no_node) return description;
  if (metadata_.failure()) return *metadata_.failure();
  if (description) return Error(ErrorCode::leader_not_available, "the partition has no leader");
  if (const TopicDescription* topic = cluster.find_topic(partition.topic)) {
    return too_few_partitions(partition.topic, topic->partitions.size());
  }
  if (const auto refusal = cluster.topic_errors.find(partition.topic); refusal != cluster.topic_errors.end()) {
    return topic_error(partition.topic, refusal->second);
  }
  return Error(ErrorCode::leader_not_available, "no broker has described the topic yet");
}

void OffsetLister::handle(QueryId id, const Asked& asked, const Reply& reply, Time now) {
  const auto found = queries_.find(id);
  if (found == queries_.end()) return;
  Pending& pending = found->second;

  const Entries entries = reply.response ? entries_of(*reply.response) : Entries{};
  PartitionAnswers<ListedOffset> answers;
  for (auto& [partition, lookup] : pending.lookups) {
    if (lookup.asked != asked) continue;
    lookup.asked.reset();
    const auto offset =
        reply.response ? offset_in(entries, partition, lookup.time, lookup.topic_id) : reply.response.error();
    if (offset) {
      answers.emplace_back(partition, *offset);
    } else if (offset.error().recovery() == Recovery::fatal) {
      answers.emplace_back(partition, offset.error().with_partition(partition).with_broker(asked.node));
    } else {
      lookup.is_doubted = pending.must_exist && offset.error().code() == ErrorCode::unknown_topic_or_partition;
      lookup.attempts.failed(offset.error().with_broker(asked.node), now);
      metadata_.request_refresh();
    }
  }
  for (const auto& [partition, answer] : answers) pending.lookups.erase(partition);
  if (!answers.empty()) pending.answer(std::move(answers));
}

void OffsetLister::settle_doubts(QueryId id, const Asked& asked, const MetadataReply& reply, Time now) {
  const auto found = queries_.find(id);
  if (found == queries_.end()) return;
  Pending& pending = found->second;

  DescribedTopics topics;
  // A broker that has just started lists no broker, and knows no topic yet.
  if (reply.response && !reply.response->brokers.empty()) {
    for (const auto& topic : reply.response->topics) topics[topic.name.value_or("")] = &topic;
  }
  PartitionAnswers<ListedOffset> failures;
  for (auto& [partition, lookup] : pending.lookups) {
    if (lookup.asked != asked) continue;
    lookup.asked.reset();
    const Result<void> exists = reply.response ? check_exists(topics, partition) : reply.response.error();
    if (exists) {
      lookup.is_doubted = false;
      lookup.is_watched = true;
    } else if (const Error& error = exists.error();
               error.recovery() == Recovery::fatal || error.code() == ErrorCode::unknown_topic_or_partition) {
      failures.emplace_back(partition, error.with_partition(partition));
    } else {
      lookup.attempts.failed(error, now);
    }
  }
  for (const auto& [partition, failure] : failures) pending.lookups.erase(partition);
  if (!failures.empty()) pending.answer(std::move(failures));
  update_watched_topics();
}

void OffsetLister::update_watched_topics() {
  std::set<std::string> topics;
  for (const auto& [id, pending] : queries_) {
    for (const auto& [partition, lookup] : pending.lookups) {
      if (lookup.is_watched) topics.insert(partition.topic);
    }
  }
  watcher_.watch_for_queries(std::move(topics));
}

}  // namespace weir::consumer
