#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include <weir/consumer_config.hpp>

#include "client/src/machine/machine.hpp"
#include "client/src/machine/retrying.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/answers.hpp"
#include "consumer/src/group/offset_committer.hpp"
#include "protocol/src/messages/offset_fetch.hpp"

namespace weir::consumer {

/// Empty if nothing is committed.
using CommittedOffset = std::optional<OffsetAndMetadata>;

struct CommittedQuery {
  std::set<TopicPartition> partitions{};
  client::Time deadline{};
  AnswerCallback<CommittedOffset> answer{};
  /// If not, all are answered together, and one whose offset an open transaction may change has an error.
  bool waits_for_each = true;
};

/// Asks the coordinator for committed offsets, after the commits that were made before the question.
class CommittedOffsetReader final : public client::Machine {
 public:
  CommittedOffsetReader(const ConsumerConfig& config, client::CoordinatorLookup& coordinator,
                        const OffsetCommitter& committer);

  void handle(CommittedQuery query, client::Time now);

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override { return alarm_.at(); }

 private:
  using QueryId = std::uint64_t;
  using Reply = client::Reply<protocol::OffsetFetchRequest>;

  struct Pending {
    /// Its partitions are those not answered yet.
    CommittedQuery query;
    OffsetCommitter::Ticket earlier_commits;
    client::Retrying attempts;
    bool in_flight = false;
  };

  void advance(QueryId id, Pending& pending, client::Time now, client::Outbox& outbox);
  void handle(QueryId id, const Reply& reply, client::Time now);
  void take_answers(Pending& pending, const std::vector<protocol::OffsetFetchResponse::Topic>& topics,
                    client::Time now);
  static void fail(Pending& pending, const Error& error);

  const ConsumerConfig& config_;
  client::CoordinatorLookup& coordinator_;
  const OffsetCommitter& committer_;
  std::map<QueryId, Pending> queries_;
  QueryId next_id_ = 0;
  Alarm alarm_;
};

}  // namespace weir::consumer
