#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "protocol/src/messages/describe_groups.hpp"
#include "protocol/src/messages/heartbeat.hpp"
#include "protocol/src/messages/join_group.hpp"
#include "protocol/src/messages/leave_group.hpp"
#include "protocol/src/messages/sync_group.hpp"
#include "testing/src/cluster/base/channel.hpp"
#include "testing/src/cluster/base/context.hpp"
#include "testing/src/cluster/coordinators/offsets.hpp"

namespace weir::testing::model {

/// The members of a group whose leader assigns, through JoinGroup and SyncGroup.
class ClassicGroup {
 public:
  explicit ClassicGroup(Context& context);

  bool is_empty() const { return state_ == State::empty; }
  std::string state_name() const;
  const std::string& protocol_type() const { return generation_.protocol_type; }
  void describe(protocol::DescribeGroupsResponse::Group& out) const;

  void join(Call& call, const protocol::JoinGroupRequest& request);
  void sync(Reply& reply, const protocol::SyncGroupRequest& request);
  ErrorCode heartbeat(const protocol::HeartbeatRequest& request);
  /// Sets the error of each.
  void leave(std::vector<protocol::LeaveGroupResponse::Member>& leavers);
  /// A member's plain commit counts as a heartbeat.
  ErrorCode admit_commit(const Committer& committer);

  /// Its coordinator has gone, and with it all since the last rebalance that was completed.
  void unload();
  /// The sessions start again at `ready`.
  void load(Time ready);

 private:
  enum class State { empty, preparing, completing, stable };
  using Protocols = std::vector<protocol::JoinGroupRequest::Protocol>;

  struct Generation {
    std::int32_t number = 0;
    std::string protocol_type{};
    std::string protocol{};
    std::string leader{};
  };

  struct Profile {
    std::string id{};
    std::optional<std::string> instance_id{};
    std::string client_id{};
    Millis session_timeout{};
    Millis rebalance_timeout{};
    Protocols protocols{};
    std::string assignment{};

    /// Null unless it has that protocol.
    const std::string* metadata(const std::string& name) const;
  };

  struct Member : Profile {
    Member(Profile profile, Agenda& agenda, std::function<void()> on_expiry)
        : Profile(std::move(profile)), session(agenda, std::move(on_expiry)) {}

    Timer session;
    Reply joining;
    Reply syncing;
    /// It has not been in a generation yet.
    bool is_new = false;
  };

  void join_first(Call& call, const protocol::JoinGroupRequest& request);
  void join_again(Call& call, const protocol::JoinGroupRequest& request);
  void join_as_new(std::string id, Call& call, const protocol::JoinGroupRequest& request);
  void replace_static(std::string id, Call& call, const protocol::JoinGroupRequest& request);
  void await_generation(Member& member, Call& call, const protocol::JoinGroupRequest& request);
  bool accepts(const protocol::JoinGroupRequest& request) const;
  bool all_support(const std::string& name) const;
  std::string choose_protocol() const;
  protocol::JoinGroupResponse join_response(const Member& member) const;

  /// Begins one, or ends the one under way if it waits for nobody.
  void rebalance();
  void on_phase_timeout();
  void complete_join();
  void answer_syncs(ErrorCode error);
  protocol::SyncGroupResponse sync_response(const Member& member) const;
  Millis rebalance_timeout() const;

  Member& add(Profile profile);
  /// Its parked requests fail with `error`.
  void remove(const std::string& id, ErrorCode error);
  void expire(const std::string& id);
  ErrorCode check_member(const std::string& id, const std::optional<std::string>& instance_id) const;
  ErrorCode check_generation(const std::string& id, const std::optional<std::string>& instance_id,
                             std::int32_t generation) const;
  void store();

  Context& context_;
  State state_ = State::empty;
  Generation generation_;
  std::map<std::string, Member> members_;
  std::map<std::string, std::string> ids_of_instances_;
  /// Those that have been given an id, and have yet to join with it.
  std::map<std::string, Timer> invited_;
  /// How many members have a join parked.
  std::size_t joined_ = 0;
  std::set<std::string> unsynced_;
  /// Ends the wait for joins, and after that the wait for syncs.
  Timer phase_;
  /// Set in an empty group's first rebalance, which each newcomer prolongs until then.
  std::optional<Time> gathering_ends_;
  bool has_newcomer_ = false;

  Generation stored_generation_;
  std::vector<Profile> stored_members_;
};

}  // namespace weir::testing::model
