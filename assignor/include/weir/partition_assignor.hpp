#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/result.hpp>
#include <weir/topic_partition.hpp>

namespace weir {

/// What a member tells the group's leader when it joins.
struct Subscription {
  std::vector<std::string> topics{};
  std::optional<std::string> user_data{};
  /// What a cooperative member still holds. An eager one has given everything up.
  std::vector<TopicPartition> owned_partitions{};
  /// The generation in which it was last given partitions, or -1.
  std::int32_t generation_id = -1;
  std::optional<std::string> rack{};
};

struct GroupMember {
  std::string member_id{};
  std::optional<std::string> group_instance_id{};
  Subscription subscription{};
};

/// What the leader tells a member.
struct Assignment {
  std::vector<TopicPartition> partitions{};
  std::optional<std::string> user_data{};
};

/// Partitions per topic. Topics that do not exist are absent.
using PartitionCounts = std::map<std::string, std::int32_t>;
/// By member id. A member that is absent gets nothing.
using GroupAssignment = std::map<std::string, Assignment>;

/// Shares a group's partitions among its members. Each consumer has its own instance and calls it only from inside
/// `poll()`. A call may block: heartbeats go on meanwhile. If one throws, `poll()` fails with `callback_failed`.
class PartitionAssignor {
 public:
  virtual ~PartitionAssignor() = default;

  /// The members of a group must have a name in common.
  virtual std::string name() const = 0;

  /// Whether members may keep their partitions while they rejoin. A cooperative assignor must not hand a partition
  /// straight from one owner to another: it leaves it out, and assigns it in the rebalance that follows.
  virtual bool is_cooperative() const { return false; }

  /// Called just before each join, for the `user_data` of this member's subscription.
  virtual std::optional<std::string> subscription_user_data(const std::vector<std::string>& /*topics*/) {
    return std::nullopt;
  }

  /// Called on the leader. `topics` covers the subscriptions of all members. An error comes out of `poll()`.
  virtual Result<GroupAssignment> assign(const PartitionCounts& topics, std::span<const GroupMember> members) = 0;

  /// Called on every member with its new assignment, after the `revoked` callback and before `assigned`.
  virtual void on_assignment(const Assignment& /*assignment*/, const GroupMetadata& /*group*/) {}
};

/// Called once, inside `Consumer::open()`, which also asks the result for `name()` and `is_cooperative()`. That call
/// fails with `invalid_config` if the result is null or its name is empty or taken, and with `callback_failed` on a
/// throw.
using AssignorFactory = std::function<std::unique_ptr<PartitionAssignor>()>;

/// Kafka's standard assignors. Their names and user data are Java's, so they work in a group with other clients.
std::unique_ptr<PartitionAssignor> range_assignor();
std::unique_ptr<PartitionAssignor> round_robin_assignor();
std::unique_ptr<PartitionAssignor> sticky_assignor();
std::unique_ptr<PartitionAssignor> cooperative_sticky_assignor();

}  // namespace weir
