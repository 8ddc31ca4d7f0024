#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "consumer/src/topic_pattern.hpp"
#include "protocol/src/messages/consumer_group_describe.hpp"
#include "protocol/src/messages/consumer_group_heartbeat.hpp"
#include "testing/src/cluster/coordinators/offsets.hpp"
#include "testing/src/cluster/topics/controller.hpp"

namespace weir::testing::model {

/// The members of a group whose coordinator assigns (KIP-848). All but its timers is stored as it changes.
class ConsumerGroup {
 public:
  using Request = protocol::ConsumerGroupHeartbeatRequest;
  using Response = protocol::ConsumerGroupHeartbeatResponse;

  ConsumerGroup(Context& context, const Controller& controller) : context_(context), controller_(controller) {}

  /// What is wrong with a request whatever the group's state.
  static Result<void> check(const Request& request);

  bool is_empty() const { return members_.empty(); }
  std::string state_name() const;
  void describe(protocol::ConsumerGroupDescribeResponse::Group& out) const;

  /// The request has passed `check`.
  Result<Response> heartbeat(const Request& request, std::string_view client_id);
  /// For an admin's LeaveGroup.
  ErrorCode remove_member(const std::string& id, const std::optional<std::string>& instance_id);
  ErrorCode admit_commit(const Committer& committer, std::span<const NewOffset> offsets) const;
  ErrorCode admit_fetch(const std::optional<std::string>& id, std::int32_t epoch) const;

  void unload();
  /// The sessions start again at `ready`.
  void load(Time ready);

 private:
  /// A topic's id and a partition's number.
  using Share = std::pair<Uuid, std::int32_t>;
  /// Each with the epoch in which the member got it.
  using Holdings = std::map<Share, std::int32_t>;

  struct Profile {
    std::optional<std::string> instance_id{};
    std::optional<std::string> rack{};
    std::string client_id{};
    Millis rebalance_timeout{};
    std::set<std::string> topics{};
    std::optional<consumer::TopicPattern> pattern{};
    std::optional<std::string> assignor{};

    std::int32_t epoch = 0;
    std::int32_t previous_epoch = 0;
    std::set<Share> target{};
    Holdings assigned{};
    Holdings revoking{};
    /// Part of its target is still another's.
    bool is_waiting = false;
  };

  struct Member : Profile {
    Member(Profile profile, Agenda& agenda, const std::function<void()>& on_expiry)
        : Profile(std::move(profile)), session(agenda, on_expiry), revocation(agenda, on_expiry) {}

    Timer session;
    Timer revocation;
  };

  struct TopicShape {
    Uuid id{};
    std::int32_t partitions = 0;

    friend bool operator==(const TopicShape&, const TopicShape&) = default;
  };

  Result<Response> leave(const Request& request);
  Result<Member*> find(const std::string& id, const std::optional<std::string>& instance_id);
  Result<Member*> enter(const Request& request);
  Member& add(const std::string& id, Profile profile);
  void remove(const std::string& id);
  /// Returns whether its subscription has changed.
  static bool update(Member& member, const Request& request, std::string_view client_id);

  /// Raises the group's epoch if its members or their topics have changed.
  void refresh(bool members_changed);
  std::vector<std::string> topics_of(const Member& member) const;
  std::string preferred_assignor() const;
  Result<void> assign();
  /// One step towards its target. Returns whether its partitions have changed.
  bool reconcile(Member& member, const std::optional<std::set<Share>>& owned);

  Context& context_;
  const Controller& controller_;
  std::map<std::string, Member> members_;
  std::map<std::string, std::string> ids_of_instances_;
  /// What any member has been assigned or has yet to give up.
  std::set<Share> held_;
  std::int32_t epoch_ = 1;
  std::int32_t target_epoch_ = 1;
  std::map<std::string, TopicShape> topics_;
  std::int64_t topics_version_ = -1;
};

}  // namespace weir::testing::model
