#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "client/src/machine/backoff.hpp"
#include "consumer/src/group/membership.hpp"
#include "consumer/src/group/topic_names.hpp"
#include "protocol/src/messages/consumer_group_heartbeat.hpp"

namespace weir::consumer {

/// Membership under the consumer protocol (KIP-848), where the coordinator assigns and one heartbeat carries it all.
///
/// The coordinator hands a partition on as soon as a heartbeat no longer lists it. So the member lists all that it has
/// ever been assigned, until the application has acknowledged a target without it.
class ConsumerMembership final : public Membership {
 public:
  enum class State {
    unjoined,     ///< Waits for `Subscribe`.
    joining,      ///< Heartbeats with epoch 0.
    reconciling,  ///< Waits for `Acknowledge`, and then for the commits made before it.
    stable,
    fenced,  ///< For good: another process has the instance id.
  };

  ConsumerMembership(const ConsumerConfig& config, client::Logger logger, client::CoordinatorLookup& coordinator,
                     const OffsetCommitter& committer, Application application, std::string member_id);

  State state() const { return state_; }

  void handle(GroupCommand command, client::Time now) override;
  void handle(const CommitRejected& rejection, client::Time now) override;
  std::optional<std::int32_t> current_epoch() const override;

  void poll(client::Time now, client::Outbox& outbox) override;

 private:
  using Request = protocol::ConsumerGroupHeartbeatRequest;
  using Partitions = std::set<std::pair<Uuid, std::int32_t>>;

  bool is_member() const { return state_ == State::reconciling || state_ == State::stable; }
  void move_to(State next);

  void subscribe(Subscribe subscription);
  void resolve_target(client::Time now, client::Outbox& outbox);
  void send_heartbeat(client::Route route, client::Outbox& outbox);
  void handle(const client::Reply<Request>& reply, client::Time now);
  void handle_failure(const Error& failure, client::NodeId node, client::Time now);

  void end_membership(State next);
  void lose(const Error& cause) override;
  void depart(Leave leave) override;

  State state_ = State::unjoined;
  /// Its generation is the member epoch. The id stays for the consumer's whole life.
  GroupMetadata member_;
  Subscribe subscription_;
  /// The coordinator may hold partitions for this member, even after a refusal or a join without an answer.
  bool may_be_listed_ = false;

  /// The coordinator's latest assignment.
  Partitions target_;
  bool has_news_for_application_ = false;
  Partitions may_own_;
  std::optional<OffsetCommitter::Ticket> acknowledged_after_;
  TopicNames names_;

  /// Rises when a membership ends, which makes the replies to its heartbeats stale.
  std::uint64_t incarnation_ = 0;
  bool in_flight_ = false;
  /// Makes the next heartbeat a full one, and due at once.
  bool sends_everything_ = true;
  client::Time next_heartbeat_{};
  client::Backoff backoff_;
};

}  // namespace weir::consumer
