#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "consumer/src/group/membership.hpp"
#include "consumer/src/group/topic_names.hpp"
#include "protocol/src/messages/consumer_group_heartbeat.hpp"

namespace weir::consumer {

/// The consumer protocol's dialect (KIP-848), where the coordinator assigns and one heartbeat carries it all. The
/// member's generation is its epoch, and its id stays for the consumer's whole life.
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
  };

  ConsumerMembership(const ConsumerConfig& config, client::Logger logger, client::CoordinatorLookup& coordinator,
                     const OffsetCommitter& committer, Application application, std::string member_id);

  State state() const { return state_; }

  using Membership::handle;
  void handle(const CommitRejected& rejection, client::Time now) override;
  std::optional<std::int32_t> current_epoch() const override;

 private:
  using Request = protocol::ConsumerGroupHeartbeatRequest;
  using Partitions = std::set<std::pair<Uuid, std::int32_t>>;

  void obey(GroupCommand command, client::Time now) override;
  bool is_member() const override;
  void advance(client::Time now, client::Outbox& outbox) override;
  Due due() const override;
  void send_request(client::Route route, client::Outbox& outbox) override;
  void depart(Leave leave) override;
  void forget() override;

  void move_to(State next);
  void resolve_target(client::Time now, client::Outbox& outbox);
  void on_answer(const Request::Response& response, client::Time now);
  void on_failure(const Error& failure, client::Time now);

  State state_ = State::unjoined;
  Subscribe subscription_;
  /// Makes the next heartbeat a full one, and due at once.
  bool sends_everything_ = true;

  /// The coordinator's latest assignment.
  Partitions target_;
  bool has_news_for_application_ = false;
  Partitions may_own_;
  std::optional<OffsetCommitter::Ticket> acknowledged_after_;
  TopicNames names_;
};

}  // namespace weir::consumer
