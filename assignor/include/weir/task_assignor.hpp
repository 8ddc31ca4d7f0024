#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weir/result.hpp>
#include <weir/topic_partition.hpp>

namespace weir::streams {

/// Names the work of one sub-topology on one partition number of its source topics.
struct TaskId {
  std::int32_t subtopology = 0;
  std::int32_t partition = 0;

  friend auto operator<=>(const TaskId&, const TaskId&) = default;
};

/// As Kafka prints it: "0_3".
std::string to_string(const TaskId& id);

/// What a thread does with a task. Later versions may add roles.
enum class TaskRole : std::int8_t {
  active = 0,  ///< It processes the task's input. Each task is active on exactly one thread.
  /// It keeps a copy of the task's stores up to date from their changelogs, and runs no processor.
  standby = 1,
};

struct AssignedTask {
  TaskId id{};
  TaskRole role = TaskRole::active;

  friend auto operator<=>(const AssignedTask&, const AssignedTask&) = default;
};

struct TaskInfo {
  TaskId id{};
  /// What the task reads. Never empty.
  std::vector<TopicPartition> partitions{};
  /// Whether it has stores, which another instance would have to restore.
  bool stateful = false;
  /// Whether any of those stores has a changelog. Only such a task can have standbys.
  bool logged = false;
  /// The offsets that its changelogs span: the lag of an instance that has none of its state.
  std::int64_t changelog_size = 0;
};

struct ThreadInfo {
  /// The thread's id in the consumer group.
  std::string member_id{};
  /// What it has held until now. No task is active on two threads.
  std::vector<AssignedTask> previous_tasks{};
};

/// One running copy of the application. Its threads share its local state.
struct InstanceInfo {
  Uuid process_id{};
  /// Never empty, and in order of member id.
  std::vector<ThreadInfo> threads{};
  /// For each logged task whose state it has, how many changelog offsets it is behind: 0 if it is processing the
  /// task, and at most the task's `changelog_size`. Compaction may leave fewer records than offsets.
  std::map<TaskId, std::int64_t> lags{};
};

/// The group leader's settings of these names.
struct AssignmentConfig {
  std::int32_t num_standby_replicas = 0;
  std::int32_t max_warmup_replicas = 2;
  std::int64_t acceptable_recovery_lag = 10'000;
};

/// What there is to share, and among whom.
struct ApplicationState {
  /// In order of id.
  std::vector<TaskInfo> tasks{};
  /// Never empty, and in order of process id.
  std::vector<InstanceInfo> instances{};
  AssignmentConfig config{};
  /// False if the changelogs' offsets could not be looked up. Lags then only tell which instance is ahead of which.
  bool lags_known = true;
};

struct TaskAssignment {
  /// By member id. A thread that is absent gets nothing.
  std::map<std::string, std::vector<AssignedTask>> threads{};
  /// Asks for another rebalance after `probing.rebalance.interval.ms`, to see whether standbys have caught up.
  bool probing_rebalance = false;
};

/// Decides where an application's tasks run. It names each task's final place: Weir sees to it that the previous
/// owner lets go first. It runs on the group's leader, which may be any thread of any instance. It must be
/// thread-safe: all threads of an instance share one object.
class TaskAssignor {
 public:
  virtual ~TaskAssignor() = default;

  /// Must make every task active on exactly one thread, give standbys to logged tasks only, and put no two copies
  /// of a task on one instance. Any other result, an error or an exception stops the application. The result should
  /// depend on `state` alone, and be the same again once the threads hold it.
  virtual Result<TaskAssignment> assign(const ApplicationState& state) const = 0;
};

/// Evens out the input partitions of threads and, in proportion to their threads, of instances. A task stays where it
/// was unless moving it improves on that. Where there is a choice, it spreads the tasks of each sub-topology.
///
/// A task goes only to an instance that has caught up with its state, or else to the one that is closest. Where
/// balance wants it elsewhere, a standby warms up there first, and a probing rebalance makes the move.
std::shared_ptr<const TaskAssignor> default_task_assignor();

}  // namespace weir::streams

template <>
struct std::hash<weir::streams::TaskId> {
  std::size_t operator()(const weir::streams::TaskId& id) const noexcept;
};
