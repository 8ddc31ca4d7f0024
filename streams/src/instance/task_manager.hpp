#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "streams/src/instance/slow_work.hpp"
#include "streams/src/task/stream_task.hpp"

namespace weir::streams {

/// A thread's tasks. Failures are thrown, and after one only `commit_sealed()` and `discard_all()` may be called.
class TaskManager {
 public:
  /// `slow_work` hears how long the tasks take, unless it is null. `slice` bounds each `process` and `punctuate`.
  explicit TaskManager(const ThreadServices& services, SlowWork* slow_work = nullptr,
                       client::Millis slice = client::Millis::max());
  TaskManager(const TaskManager&) = delete;
  TaskManager& operator=(const TaskManager&) = delete;
  ~TaskManager();

  const std::map<TaskId, StreamTask>& tasks() const { return tasks_; }
  const GlobalViews& global_views() const { return global_views_; }
  const detail::CacheBudget& cache_budget() const { return cache_budget_; }
  /// For all state of the instance, with the running tasks of this thread marked as such.
  std::map<TaskId, std::int64_t> offset_sums() const;

  /// Creates the tasks that are new. Those that are gone have been revoked before.
  void assign(const std::vector<TaskWithPartitions>& assignment);
  /// Pauses the input of every task that is not running.
  void pause_waiting_tasks();
  /// Pauses the input of the running tasks too, until `release_input()`.
  void hold_input();
  void release_input();
  /// Moves new tasks towards running, and returns whether all are there.
  bool start_restored_tasks(const Now& now);

  void add(const Fetched& fetched);
  void resume_drained_partitions();
  void refresh_lags();
  /// Call it after each poll: a thread that misses `max.poll.interval.ms` must not answer for its tasks.
  void keep_serving_queries();
  /// Processes at most `limit` records of each task, and returns the total. Both calls end early when their slice of
  /// time is over, and the next one starts with the tasks that were left out.
  std::size_t process(std::size_t limit, const Now& now);
  bool punctuate(const Now& now);
  /// Whether the one that has just returned used up its slice.
  bool has_used_up_slice() const { return slice_.is_over(); }
  /// Whether the last commit spent long on forwarding the caches' updates.
  bool are_caches_slow() const { return are_caches_slow_; }

  bool commit_needed() const;
  bool has_uncommitted_input() const;
  /// Whether every task runs, and has committed all that its inputs are known to hold.
  bool are_caught_up() const;
  /// By a processor, or because a crash would leave too many uncommitted changelog records to replay.
  bool commit_requested() const;
  /// Whether the thread's share of `statestore.uncommitted.max.bytes` is used up.
  bool stores_are_full() const;

  /// Commits all work, and waits for that. A failed send or transaction is thrown. After an error that is returned, the
  /// work stays uncommitted, and perhaps sealed.
  Result<void> commit();

  // The steps of a commit. Without transactions the tasks may go on between them.
  /// Flushes the caches, waits for all deliveries, and sets the work so far apart. None may be sealed yet.
  Result<void> seal();
  bool has_sealed_work() const { return sealed_.has_value(); }
  const Offsets& sealed_offsets() const { return sealed_.value().offsets; }
  /// Call it only once Kafka has committed those offsets.
  void promote();
  /// Commits the sealed offsets, if there are any, and promotes. They may have been sent before.
  Result<void> commit_sealed();

  /// Commits, and closes the tasks that have no other partitions. It returns how the commit ended.
  Result<void> revoke(std::span<const TopicPartition> partitions);
  /// Ends all processing, ahead of the last commit.
  void suspend_all();
  /// Closes all tasks without a commit.
  void discard_all();

 private:
  struct Sealed {
    Offsets offsets{};
    client::Time started{};
  };

  void suspend_quietly();
  /// This thread's part of a limit for the instance. Only 0 gives 0.
  std::size_t share_of(std::int64_t bytes) const;

  template <class Action>
  void for_each_running(Action action);
  template <class Action>
  void take_turns(TaskId& first, Action action);
  /// Runs `work`, and if that is slow, passes `describe()` on to `slow_work_`. Returns how long it took,
  /// counted from the slice's last look.
  template <class Work, class Describe>
  client::Duration timed(Work work, Describe describe);
  std::size_t process(StreamTask& task, std::size_t limit, const Now& now);

  ThreadServices services_;
  SlowWork* slow_work_;
  TimeSlice slice_;
  Patience start_patience_;
  detail::CacheBudget cache_budget_;
  GlobalViews global_views_;
  std::map<TaskId, StreamTask> tasks_;
  std::map<TopicPartition, StreamTask*> owners_;
  std::optional<Sealed> sealed_;
  bool is_input_held_ = false;
  bool are_caches_slow_ = false;
  TaskId first_to_process_{};
  TaskId first_to_punctuate_{};
};

}  // namespace weir::streams
