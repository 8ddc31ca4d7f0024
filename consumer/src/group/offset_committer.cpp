#include "consumer/src/group/offset_committer.hpp"

#include <map>
#include <utility>

#include "consumer/src/group/group_errors.hpp"
#include "protocol/src/messages/by_topic.hpp"

namespace weir::consumer {
namespace {

using client::Time;
using protocol::OffsetCommitRequest;
using PartitionCodes = std::map<TopicPartition, ErrorCode>;

constexpr protocol::Version last_version_with_names = 9;
// Enough for a coordinator to hear of a new topic. Going on would hold up later commits and a rebalance, and by name it
// would commit to a deleted topic's successor.
constexpr std::int32_t max_retries_for_missing_partition = 2;

bool means_missing(ErrorCode code) {
  return code == ErrorCode::unknown_topic_id || code == ErrorCode::unknown_topic_or_partition;
}

bool concerns_membership(ErrorCode code) {
  return code == ErrorCode::rebalance_in_progress || code == ErrorCode::illegal_generation ||
         code == ErrorCode::unknown_member_id || code == ErrorCode::fenced_instance_id;
}

PartitionCodes codes_of(const protocol::OffsetCommitResponse& response, const TopicIds& ids) {
  std::map<Uuid, std::string> names;
  for (const auto& [name, id] : ids) names[id] = name;
  PartitionCodes codes;
  for (const auto& topic : response.topics) {
    const std::string& name = topic.name.empty() ? names[topic.topic_id] : topic.name;
    for (const auto& partition : topic.partitions) codes[{name, partition.partition_index}] = partition.error_code;
  }
  return codes;
}

/// A failure that no retry can mend outranks one that may pass, and that outranks a missing partition.
Result<void> outcome(const Offsets& offsets, const PartitionCodes& codes, IfMissing if_missing,
                     const ConsumerConfig& config) {
  Result<void> result;
  for (const auto& [partition, position] : offsets) {
    const auto found = codes.find(partition);
    if (found == codes.end()) {
      return Error(ErrorCode::malformed_response, "the coordinator's answer to a commit leaves a partition out")
          .with_partition(partition);
    }
    if (found->second == ErrorCode::none) continue;
    if (means_missing(found->second) && (if_missing == IfMissing::skip || !result)) continue;
    result = group_error(found->second, config).with_partition(partition).with_offset(position.offset);
    if (!is_retriable(found->second)) break;
  }
  return result;
}

}  // namespace

OffsetCommitter::OffsetCommitter(const ConsumerConfig& config, client::CoordinatorLookup& coordinator)
    : config_(config), coordinator_(coordinator) {}

void OffsetCommitter::handle(Commit commit, Time /*now*/) {
  const client::Retrying attempts(commit.deadline, client::Backoff(config_.client));
  queue_.push_back({next_ticket_++, std::move(commit), attempts});
}

void OffsetCommitter::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  expire(now);
  if (queue_.empty() || in_flight_ || !alarm_.has_come(queue_.front().attempts.next_attempt(), now)) return;

  if (const auto route = coordinator_.route()) return send(*route, outbox);
  if (const auto& failure = coordinator_.failure()) {
    std::erase_if(queue_, [&](Pending& pending) {
      pending.attempts.blocked(*failure);
      // The lookup fails retriably while a new cluster creates its offsets topic, which is worth waiting for.
      const bool may_wait = failure->recovery() == Recovery::retry &&
                            (pending.commit.retry || failure->code() == ErrorCode::coordinator_not_available);
      if (!may_wait) pending.commit.done(*failure);
      return !may_wait;
    });
  }
}

void OffsetCommitter::expire(Time now) {
  std::erase_if(queue_, [&](Pending& pending) {
    if (!pending.commit.done || !alarm_.has_come(pending.attempts.deadline(), now)) return false;
    std::exchange(pending.commit.done, nullptr)(pending.attempts.timeout("committing offsets"));
    // One that is on its way may yet be stored, so what waits for it to settle goes on waiting.
    return !pending.is_sent;
  });
}

void OffsetCommitter::send(client::Route route, client::Outbox& outbox) {
  // Commits have a connection to themselves. One that waited behind a JoinGroup or a heartbeat would fail with it, and
  // the broker might still read it after its successor.
  route.lane = client::Lane::data;
  const Commit& first = queue_.front().commit;
  Offsets offsets;
  for (Pending& pending : queue_) {
    const bool can_share = !first.retry && !pending.commit.retry && pending.commit.member == first.member &&
                           pending.commit.topic_ids == first.topic_ids;
    if (&pending.commit != &first && !can_share) break;
    pending.is_sent = true;
    for (const auto& [partition, position] : pending.commit.offsets) offsets[partition] = position;
  }

  OffsetCommitRequest request{.group_id = config_.group_id,
                              .generation_id_or_member_epoch = first.member.generation_id,
                              .member_id = first.member.member_id,
                              .group_instance_id = first.member.group_instance_id};
  if (const auto epoch = member_->current_epoch(); epoch && !first.member.member_id.empty())
    request.generation_id_or_member_epoch = *epoch;
  for (const auto& [partition, position] : offsets) {
    entry_for(request.topics, &OffsetCommitRequest::Topic::name, partition.topic)
        .partitions.push_back({partition.partition, position.offset, position.leader_epoch, position.metadata});
  }
  for (OffsetCommitRequest::Topic& topic : request.topics) {
    if (const auto id = first.topic_ids.find(topic.name); id != first.topic_ids.end()) {
      topic.topic_id = id->second;
    } else {
      route.versions.max = last_version_with_names;
    }
  }
  in_flight_ = true;
  outbox.send(std::move(route), std::move(request),
              [this, member = first.member, ids = first.topic_ids](const Reply& reply, Time now) {
                handle(member, ids, reply, now);
              });
}

bool OffsetCommitter::awaits_new_partition(const Pending& pending, const PartitionCodes& codes) {
  if (!pending.commit.retry) return false;
  const bool has_patience = pending.attempts.failures() < max_retries_for_missing_partition;
  for (const auto& [partition, code] : codes) {
    if (!means_missing(code) || missing_.contains(partition)) continue;
    if (has_patience) return true;
    missing_.insert(partition);
  }
  return false;
}

bool OffsetCommitter::should_retry(const Pending& pending, const Error& error) const {
  // It only raced with a heartbeat. Nothing has overtaken it, so even an asynchronous commit may go again.
  if (error.code() == ErrorCode::stale_member_epoch) return member_->current_epoch().has_value();
  return pending.commit.retry && is_retriable(error.code()) && error.recovery() == Recovery::retry;
}

void OffsetCommitter::handle(const GroupMetadata& member, const TopicIds& ids, const Reply& reply, Time now) {
  in_flight_ = false;
  const PartitionCodes codes = reply.response ? codes_of(*reply.response, ids) : PartitionCodes{};
  if (!reply.response) coordinator_.note_failure(reply.exchange.node, reply.response.error().code(), now);
  std::erase_if(missing_, [&](const TopicPartition& partition) {
    const auto found = codes.find(partition);
    return found != codes.end() && found->second == ErrorCode::none;
  });
  for (const auto& [partition, code] : codes) {
    if (coordinator_.note_failure(reply.exchange.node, code, now)) break;
    if (concerns_membership(code)) {
      member_->handle({member, code}, now);
      break;
    }
  }

  std::erase_if(queue_, [&](Pending& pending) {
    if (!std::exchange(pending.is_sent, false)) return false;
    if (!pending.commit.done) return true;
    const bool awaits_partition = awaits_new_partition(pending, codes);
    const IfMissing if_missing = awaits_partition ? IfMissing::fail : pending.commit.if_missing;
    Result<void> result =
        reply.response ? outcome(pending.commit.offsets, codes, if_missing, config_) : reply.response.error();
    if (!result && (means_missing(result.error().code()) ? awaits_partition : should_retry(pending, result.error()))) {
      pending.attempts.failed(result.error(), now);
      return false;
    }
    pending.commit.done(std::move(result));
    return true;
  });
}

}  // namespace weir::consumer
