#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/error.hpp>
#include <weir/task_assignor.hpp>
#include <weir/topic_partition.hpp>

namespace weir::streams {

/// What a thread may ask of the whole application when it joins. The numbers are part of the group metadata.
enum class MemberError : std::int16_t { none = 0, shutdown_requested = 1 };

/// The offset sum of an active task that is restored and processing, and so lags by nothing.
inline constexpr std::int64_t running_offset_sum = std::numeric_limits<std::int64_t>::max();

/// What a thread tells the group's leader.
struct ThreadReport {
  /// The same for all threads of an instance.
  Uuid process_id{};
  /// What it runs in either role, or ran until it lost its partitions. The assignment tries to leave these with it.
  std::vector<AssignedTask> tasks{};
  MemberError error = MemberError::none;
  /// For each task with local state: the sum, over its changelogs, of the offset at which a restore would go on.
  /// The leader takes an instance's largest sum, so one thread is enough to report state that no thread holds.
  std::map<TaskId, std::int64_t> offset_sums{};
  /// `application.server`, or empty.
  std::string endpoint{};
};

struct TaskWithPartitions {
  TaskId id{};
  std::vector<TopicPartition> partitions{};

  friend bool operator==(const TaskWithPartitions&, const TaskWithPartitions&) = default;
};

/// The `application.server` of the instances that have a task. One that has set none is left out.
struct TaskHosts {
  /// For a task that is being handed over, its next owner.
  std::string active{};
  std::vector<std::string> standbys{};
  /// Whether that owner is this instance, with or without an `application.server`.
  bool is_local = false;

  friend bool operator==(const TaskHosts&, const TaskHosts&) = default;
};

/// Where the application's state is, for queries. It has every task of the sub-topologies that have stores.
struct HostDirectory {
  std::map<TaskId, TaskHosts> tasks{};
  /// Of the topics that those sub-topologies read, repartition topics included.
  std::map<std::string, std::int32_t> partition_counts{};
};

/// What the leader tells a thread.
struct ThreadAssignment {
  /// All active tasks that it is to run from now on, in order of id.
  std::vector<TaskWithPartitions> tasks{};
  /// Why the application cannot run, such as a missing source topic or a member's request to shut down
  /// (`closed`). The thread then gets no tasks.
  std::optional<Error> error{};
  /// The thread must call `Consumer::enforce_rebalance()` once `poll()` has returned.
  bool follow_up_rebalance = false;
  /// All standby tasks that it is to keep from now on, in order of id. Another thread of the instance may still hold
  /// the state of one, until that thread has seen its own assignment.
  std::vector<TaskId> standby_tasks{};
  /// The thread must call `Consumer::enforce_rebalance()` this long from now, unless another assignment comes first.
  /// At most one thread of the group is asked.
  std::optional<std::chrono::milliseconds> probing_rebalance_after{};
  /// Replaces the instance's directory; null leaves it as it is. To keep the group's metadata small, a rebalance
  /// sends it to only one thread of each instance.
  std::shared_ptr<const HostDirectory> hosts{};
};

/// A stream thread as its partition assignor sees it. Both calls come from inside the thread's own `poll()`.
class GroupParticipant {
 public:
  virtual ~GroupParticipant() = default;

  /// Called just before each join.
  virtual ThreadReport prepare_join() = 0;

  /// Called at the end of each rebalance, after the `revoked` callback and before `assigned`.
  virtual void on_assignment(ThreadAssignment assignment) = 0;
};

}  // namespace weir::streams
