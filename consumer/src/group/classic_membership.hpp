#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "client/src/machine/backoff.hpp"
#include "consumer/src/group/lease_keeper.hpp"
#include "consumer/src/group/membership.hpp"
#include "protocol/src/messages/heartbeat.hpp"

namespace weir::consumer {

/// Membership under the classic protocol: JoinGroup, SyncGroup and Heartbeat. Subscriptions and assignments are opaque
/// bytes to it.
class ClassicMembership final : public Membership {
 public:
  enum class State {
    unjoined,   ///< Has no generation, and waits for `Join`.
    joining,    ///< JoinGroup is due or under way.
    assigning,  ///< Leads, and waits for `Sync`.
    syncing,    ///< SyncGroup is due or under way.
    stable,
    rejoin_pending,  ///< Still a member, and waits for `Join`.
    fenced,          ///< For good: joining again would fence the other process in turn.
  };

  ClassicMembership(const ConsumerConfig& config, client::Logger logger, client::CoordinatorLookup& coordinator,
                    const OffsetCommitter& committer, Application application,
                    std::shared_ptr<detail::Lease> lease = {});

  State state() const { return state_; }

  void handle(GroupCommand command, client::Time now) override;
  void handle(const CommitRejected& rejection, client::Time now) override;
  std::optional<std::int32_t> current_epoch() const override { return std::nullopt; }

  void poll(client::Time now, client::Outbox& outbox) override;

 private:
  void join(Join join, client::Time now);
  void sync(Sync sync);
  void leave(Leave leave);

  void move_to(State next);
  bool sends_heartbeats() const;
  bool request_is_due(client::Time now);

  void send_join(client::Route route, client::Outbox& outbox);
  void send_sync(client::Route route, client::Outbox& outbox);
  void send_heartbeat(client::Route route, client::Time now, client::Outbox& outbox);
  void keep_lease_through_join(client::Time now, client::Outbox& outbox);
  void renew_lease(const client::Reply<protocol::HeartbeatRequest>& reply, client::Time sent);
  void handle(const client::Reply<protocol::JoinGroupRequest>& reply, client::Time now);
  void handle(const client::Reply<protocol::SyncGroupRequest>& reply, client::Time now);
  void handle(const client::Reply<protocol::HeartbeatRequest>& reply, client::Time now);
  template <class Request>
  std::optional<Error> failure_of(const client::Reply<Request>& reply, client::Time now);

  void await_rejoin();
  void lose(const Error& cause) override;
  void depart(Leave leave) override;

  State state_ = State::unjoined;
  GroupMetadata member_;
  std::string protocol_;
  bool is_leader_ = false;

  Join join_;
  Sync sync_;
  /// Rises with each change of state, which makes the replies to earlier requests stale.
  std::uint64_t epoch_ = 0;
  bool in_flight_ = false;
  /// A leave that waits for the member id that the coordinator is about to hand out.
  std::optional<Leave> leave_without_id_;
  client::Backoff backoff_;
  client::Time next_heartbeat_{};

  LeaseKeeper lease_;
  /// When a join that has not ended needs a heartbeat beside it. `never` while one is on its way.
  client::Time next_side_heartbeat_ = client::never;
};

}  // namespace weir::consumer
