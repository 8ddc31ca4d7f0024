#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "consumer/src/group/lease_keeper.hpp"
#include "consumer/src/group/membership.hpp"
#include "protocol/src/messages/heartbeat.hpp"

namespace weir::consumer {

/// The classic dialect: JoinGroup, SyncGroup and Heartbeat. Subscriptions and assignments are opaque bytes to it.
class ClassicMembership final : public Membership {
 public:
  enum class State {
    unjoined,   ///< Has no generation, and waits for `Join`.
    joining,    ///< JoinGroup is due or under way.
    assigning,  ///< Leads, and waits for `Sync`.
    syncing,    ///< SyncGroup is due or under way.
    stable,
    rejoin_pending,  ///< Still a member, and waits for `Join`.
  };

  ClassicMembership(const ConsumerConfig& config, client::Logger logger, client::CoordinatorLookup& coordinator,
                    const OffsetCommitter& committer, Application application,
                    std::shared_ptr<detail::Lease> lease = {});

  State state() const { return state_; }

  using Membership::handle;
  void handle(const CommitRejected& rejection, client::Time now) override;
  std::optional<std::int32_t> current_epoch() const override { return std::nullopt; }

 private:
  void obey(GroupCommand command, client::Time now) override;
  bool is_member() const override;
  void advance(client::Time now, client::Outbox& outbox) override;
  Due due() const override;
  void send_request(client::Route route, client::Outbox& outbox) override;
  void depart(Leave leave) override;
  void forget() override;

  void move_to(State next);
  void await_rejoin();
  /// `retry_or_lose`, except that a static member may doubt its fencing.
  bool retry_or_start_over(const Error& failure, client::Time now);

  void send_join(client::Route route, client::Outbox& outbox);
  void send_sync(client::Route route, client::Outbox& outbox);
  void send_heartbeat(client::Route route, client::Outbox& outbox);
  void note_if_stray(const client::Reply<protocol::JoinGroupRequest>& reply, client::Time until);
  void on_joined(const protocol::JoinGroupResponse& response, client::Time now);
  void on_synced(const protocol::SyncGroupResponse& response, client::Time now);
  void renew_lease(const client::Reply<protocol::HeartbeatRequest>& reply, client::Time sent);

  State state_ = State::unjoined;
  std::string protocol_;
  bool is_leader_ = false;
  /// The id with which a SyncGroup has last succeeded. Only then has the coordinator stored it.
  std::string stored_id_;
  std::int32_t doubted_fencings_ = 0;
  /// For each JoinGroup that asked for an id and got no answer: until when it may still arrive.
  std::vector<client::Time> stray_joins_;

  Join join_;
  Sync sync_;
  /// A leave that waits for the member id that the coordinator is about to hand out.
  std::optional<Leave> leave_without_id_;

  LeaseKeeper lease_;
  /// When a join that has not ended needs a heartbeat beside it. `never` while one is on its way.
  client::Time next_side_heartbeat_ = client::never;
};

}  // namespace weir::consumer
