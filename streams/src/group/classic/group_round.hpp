#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <weir/partition_assignor.hpp>
#include <weir/task_assignor.hpp>

#include "client/src/logger.hpp"
#include "streams/src/group/classic/metadata.hpp"
#include "streams/src/group/task_lags.hpp"
#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

/// One rebalance as the leader sees it: what the members hold, and the answer that each gets. A member whose
/// subscription cannot be read gets an error and no tasks, and the others go on without it.
class GroupRound {
 public:
  /// `members` and `lookup` must outlive it.
  GroupRound(std::span<const GroupMember> members, const TaskLookup& lookup, const client::Logger& log,
             const protocol::ParseLimit& limit);

  /// The process that wants the application to stop, if any does.
  std::optional<Uuid> shutdown_requester() const;

  /// Without their lags.
  std::vector<InstanceInfo> instances() const;
  OffsetSums offset_sums() const;
  /// Those of which a member has a partition.
  std::set<TaskId> owned_tasks() const;

  // Exactly one of these three decides the round.

  /// Gives each task to its thread in `target`, a valid assignment of `tasks`, unless another still owns it.
  void hand_over(const std::vector<TaskInfo>& tasks, const TaskAssignment& target);
  /// Leaves every task with its owner, and has the member of this `incarnation` start another round.
  void postpone(const Uuid& incarnation);
  void fail(const Error& error);

  /// Has the member of this `incarnation` start another round after `delay`.
  void schedule_probe(const Uuid& incarnation, std::chrono::milliseconds delay);

  GroupAssignment finish() &&;

 private:
  struct Member {
    const GroupMember* joined = nullptr;
    /// Empty if it cannot be read.
    std::optional<SubscriptionMetadata> request{};
    AssignmentMetadata answer{};
    std::vector<TopicPartition> partitions{};
  };

  /// Those who own any of a task's partitions, in the latest generation in which anyone says so.
  struct Owners {
    std::int32_t generation = 0;
    std::vector<const Member*> members{};
  };

  static bool asks_for_shutdown(const Member& member);
  void record_ownership(const Member& member);
  bool is_free_for(const TaskId& task, const Member& member) const;
  std::vector<const Member*> newest_first() const;
  /// No task is active twice, and no instance has two copies of one.
  std::map<const Member*, std::vector<AssignedTask>> previous_tasks() const;
  void publish_hosts(const std::vector<TaskInfo>& tasks, const TaskAssignment& target);

  const TaskLookup& lookup_;
  /// By member id.
  std::map<std::string, Member> members_;
  std::map<TaskId, Owners> owners_;
};

}  // namespace weir::streams
