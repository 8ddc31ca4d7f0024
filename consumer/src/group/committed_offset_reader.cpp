#include "consumer/src/group/committed_offset_reader.hpp"

#include <utility>

#include "consumer/src/group/group_errors.hpp"
#include "protocol/src/messages/by_topic.hpp"

namespace weir::consumer {
namespace {

using client::Time;
using protocol::OffsetFetchRequest;
using protocol::OffsetFetchResponse;

// From the first with `require_stable` to the last that names topics by name.
constexpr protocol::Versions usable_versions{7, 9};

OffsetFetchRequest request_for(const std::string& group_id, const std::set<TopicPartition>& partitions) {
  std::vector<OffsetFetchRequest::Topic> topics;
  for (const auto& [topic, partition] : partitions) {
    entry_for(topics, &OffsetFetchRequest::Topic::name, topic).partition_indexes.push_back(partition);
  }
  // Without `require_stable`, a new owner would read again what an open transaction is about to commit.
  return {.group_id = group_id,
          .topics = topics,
          .groups = {{.group_id = group_id, .topics = topics}},
          .require_stable = true};
}

CommittedOffset offset_of(const OffsetFetchResponse::Partition& partition) {
  if (partition.committed_offset < 0) return std::nullopt;
  return OffsetAndMetadata{partition.committed_offset, partition.committed_leader_epoch,
                           partition.metadata.value_or("")};
}

}  // namespace

CommittedOffsetReader::CommittedOffsetReader(const ConsumerConfig& config, client::CoordinatorLookup& coordinator,
                                             const OffsetCommitter& committer)
    : config_(config), coordinator_(coordinator), committer_(committer) {}

void CommittedOffsetReader::handle(CommittedQuery query, Time /*now*/) {
  const client::Retrying attempts(query.deadline, client::Backoff(config_.client));
  queries_.emplace(next_id_++, Pending{std::move(query), committer_.ticket(), attempts});
}

void CommittedOffsetReader::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  for (auto& [id, pending] : queries_) {
    if (!pending.query.partitions.empty()) advance(id, pending, now, outbox);
  }
  std::erase_if(queries_, [](const auto& entry) { return entry.second.query.partitions.empty(); });
}

void CommittedOffsetReader::advance(QueryId id, Pending& pending, Time now, client::Outbox& outbox) {
  if (alarm_.has_come(pending.attempts.deadline(), now)) {
    return fail(pending, pending.attempts.timeout("reading committed offsets"));
  }
  if (pending.in_flight || !committer_.has_settled(pending.earlier_commits)) return;
  if (!alarm_.has_come(pending.attempts.next_attempt(), now)) return;

  if (auto route = coordinator_.route()) {
    // A JoinGroup may be holding up the coordinator's lane.
    route->lane = client::Lane::control;
    route->versions = usable_versions;
    pending.in_flight = true;
    outbox.send(*route, request_for(config_.group_id, pending.query.partitions),
                [this, id](const Reply& reply, Time at) { handle(id, reply, at); });
  } else if (const auto& failure = coordinator_.failure()) {
    if (failure->recovery() == Recovery::fatal) return fail(pending, *failure);
    pending.attempts.blocked(*failure);
  }
}

void CommittedOffsetReader::handle(QueryId id, const Reply& reply, Time now) {
  const auto found = queries_.find(id);
  if (found == queries_.end()) return;
  Pending& pending = found->second;
  pending.in_flight = false;

  std::optional<Error> failure;
  if (reply.response) {
    const OffsetFetchResponse& response = *reply.response;
    const bool is_batched = !response.groups.empty();
    const ErrorCode code = is_batched ? response.groups.front().error_code : response.error_code;
    if (code == ErrorCode::none)
      return take_answers(pending, is_batched ? response.groups.front().topics : response.topics, now);
    failure = group_error(code, config_);
  } else {
    failure = reply.response.error();
  }
  coordinator_.note_failure(reply.exchange.node, failure->code(), now);
  if (failure->recovery() == Recovery::fatal) return fail(pending, *failure);
  pending.attempts.failed(*failure, now);
}

void CommittedOffsetReader::take_answers(Pending& pending, const std::vector<OffsetFetchResponse::Topic>& topics,
                                         Time now) {
  PartitionAnswers<CommittedOffset> answers;
  Error obstacle(ErrorCode::malformed_response, "the coordinator's answer leaves a partition out");
  for (const auto& topic : topics) {
    for (const auto& entry : topic.partitions) {
      const TopicPartition partition{topic.name, entry.partition_index};
      if (is_retriable(entry.error_code) && pending.query.waits_for_each) {
        obstacle = group_error(entry.error_code, config_).with_partition(partition);
      } else if (pending.query.partitions.erase(partition) == 0) {
        continue;
      } else if (entry.error_code == ErrorCode::none) {
        answers.emplace_back(partition, offset_of(entry));
      } else {
        answers.emplace_back(partition, group_error(entry.error_code, config_).with_partition(partition));
      }
    }
  }
  if (!pending.query.waits_for_each) {
    for (const TopicPartition& partition : std::exchange(pending.query.partitions, {}))
      answers.emplace_back(partition, obstacle);
  }
  if (!answers.empty()) pending.query.answer(std::move(answers));
  if (!pending.query.partitions.empty()) pending.attempts.failed(obstacle, now);
}

void CommittedOffsetReader::fail(Pending& pending, const Error& error) {
  PartitionAnswers<CommittedOffset> answers;
  for (const TopicPartition& partition : std::exchange(pending.query.partitions, {}))
    answers.emplace_back(partition, error);
  pending.query.answer(std::move(answers));
}

}  // namespace weir::consumer
