#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>

#include <weir/consumer_config.hpp>

#include "client/src/machine/machine.hpp"
#include "client/src/machine/retrying.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "consumer/src/alarm.hpp"
#include "consumer/src/topic_ids.hpp"
#include "protocol/src/messages/offset_commit.hpp"

namespace weir::consumer {

/// What to make of a partition that the coordinator does not know. The rest of the commit is stored in any case.
enum class IfMissing {
  fail,  ///< The application has named it.
  skip,  ///< It is only among the consumer's positions, and a position in a deleted topic is of no use.
};

struct Commit {
  Offsets offsets{};
  /// Who the consumer was when it made the commit. It is never sent under a later classic generation.
  GroupMetadata member{};
  client::Time deadline{};
  /// Whether to try again after a transient failure.
  bool retry = false;
  std::function<void(Result<void>)> done{};
  /// With ids for all its topics, a broker from Kafka 4.2 on refuses offsets of a topic that has been created again.
  TopicIds topic_ids{};
  IfMissing if_missing = IfMissing::fail;
};

/// The coordinator turned a commit down because of who sent it.
struct CommitRejected {
  GroupMetadata member{};
  ErrorCode code = ErrorCode::none;
};

/// What commits need of the membership.
class CommittingMember {
 public:
  virtual ~CommittingMember() = default;

  virtual void handle(const CommitRejected& rejection, client::Time now) = 0;
  /// Under the consumer protocol, while it is a member. The epoch moves on without the application's doing, but never
  /// past a partition that the application has not given up, so a commit may take the latest.
  virtual std::optional<std::int32_t> current_epoch() const = 0;
};

/// Sends commits strictly in order, one request at a time, since the broker would let a late one rewind the group.
/// Commits without retries that queue up behind a request travel together in the next.
class OffsetCommitter final : public client::Machine {
 public:
  using Ticket = std::uint64_t;

  OffsetCommitter(const ConsumerConfig& config, client::CoordinatorLookup& coordinator);

  /// Must be called before the first commit.
  void set_member(CommittingMember& member) { member_ = &member; }

  void handle(Commit commit, client::Time now);

  /// Stands for all the commits made so far.
  Ticket ticket() const { return next_ticket_; }
  bool has_settled(Ticket ticket) const { return queue_.empty() || queue_.front().ticket >= ticket; }

  void poll(client::Time now, client::Outbox& outbox) override;
  client::Time next_deadline() const override { return alarm_.at(); }

 private:
  struct Pending {
    Ticket ticket;
    Commit commit;
    client::Retrying attempts;
    bool is_sent = false;
  };
  using Reply = client::Reply<protocol::OffsetCommitRequest>;

  void expire(client::Time now);
  void send(client::Route route, client::Outbox& outbox);
  bool awaits_new_partition(const Pending& pending, const std::map<TopicPartition, ErrorCode>& codes);
  bool should_retry(const Pending& pending, const Error& error) const;
  void handle(const GroupMetadata& member, const TopicIds& ids, const Reply& reply, client::Time now);

  const ConsumerConfig& config_;
  client::CoordinatorLookup& coordinator_;
  CommittingMember* member_ = nullptr;
  std::list<Pending> queue_;
  /// The coordinator has been given time to hear of these, in vain.
  std::set<TopicPartition> missing_;
  Ticket next_ticket_ = 0;
  bool in_flight_ = false;
  Alarm alarm_;
};

}  // namespace weir::consumer
