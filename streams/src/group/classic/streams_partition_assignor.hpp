#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/partition_assignor.hpp>
#include <weir/task_assignor.hpp>

#include "client/src/logger.hpp"
#include "streams/src/group/classic/group_round.hpp"
#include "streams/src/group/task_plan.hpp"
#include "streams/src/group/topic_admin.hpp"
#include "streams/src/ports/group_participant.hpp"
#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

class Audit;

struct AssignorSettings {
  TopologyLayout layout{};
  /// Empty takes the default one.
  std::shared_ptr<const TaskAssignor> task_assignor{};
  /// For internal topics. -1 takes the broker's default.
  std::int16_t replication_factor = -1;
  client::Logger log{};
  /// For all internal topics.
  TopicConfigs topic_configs{};
  // The rest are the settings of these names.
  std::string application_id{};
  AssignmentConfig assignment{};
  std::chrono::milliseconds probing_rebalance_interval{600'000};
  bool allow_missing_changelogs = false;
  protocol::ParseLimit group_member_max_bytes = protocol::member_limit();
};

/// Runs the group protocol of one stream thread. As the leader it sizes and creates the internal topics, makes the
/// tasks and has the TaskAssignor place them. The thread subscribes to all sources of the layout, of both kinds.
class StreamsPartitionAssignor final : public PartitionAssignor {
 public:
  /// The last three must outlive the assignor. Without an `audit` it keeps no record of the application.
  StreamsPartitionAssignor(AssignorSettings settings, GroupParticipant& thread, TopicAdmin& admin,
                           Audit* audit = nullptr);

  std::string name() const override;
  bool is_cooperative() const override { return true; }
  std::optional<std::string> subscription_user_data(const std::vector<std::string>& topics) override;
  /// Never fails: what goes wrong reaches every member as `ThreadAssignment::error`, or, if it may pass, leaves
  /// all tasks where they are and asks for a follow-up rebalance.
  Result<GroupAssignment> assign(const PartitionCounts& topics, std::span<const GroupMember> members) override;
  void on_assignment(const Assignment& assignment, const GroupMetadata& group) override;

 private:
  Result<TopologyLayout> current_layout(const PartitionCounts& topics);
  Result<TaskPlan> prepare_topics(const PartitionCounts& topics, const GroupRound& round);
  Result<void> place_tasks(const PartitionCounts& topics, GroupRound& round);
  ThreadAssignment interpret(const Assignment& assignment, bool has_new_id);

  AssignorSettings settings_;
  TaskLookup lookup_;
  GroupParticipant& thread_;
  TopicAdmin& admin_;
  Audit* audit_;
  Uuid incarnation_ = Uuid::random();
  std::int64_t joins_ = 0;
  /// As last reported.
  std::string endpoint_;
  /// As of the last assignment.
  std::string member_id_;
  /// Tasks that the last assignment meant for this thread, once their owners have let go.
  std::vector<TaskEntry> promised_;
};

}  // namespace weir::streams
