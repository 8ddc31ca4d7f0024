#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "streams/src/instance/slow_work.hpp"
#include "streams/src/instance/task_agenda.hpp"
#include "streams/src/task/stream_task.hpp"

namespace weir::streams {

/// A thread's tasks. Failures are thrown, and after one only `commit_sealed()` and `discard_all()` may be called.
///
/// A poll costs only as much as the tasks that it gives work to. The others are visited ten times a second, for what no
/// event announces: idle timeouts, emit intervals and the upkeep of their stores.
class TaskManager {
 public:
  /// `slow_work` hears how long the tasks take, unless it is null. `slice` bounds each `process` and `punctuate`.
  /// `queue_bytes` is for the records that wait in all tasks' queues.
  explicit TaskManager(const ThreadServices& services, SlowWork* slow_work = nullptr,
                       client::Millis slice = client::Millis::max(),
                       std::size_t queue_bytes = std::numeric_limits<std::size_t>::max());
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

  /// Call it before each poll. It pauses and resumes inputs, and keeps the queues within their memory.
  void regulate_input();
  void add(const Fetched& fetched);
  /// Call it between a poll and the work after it. It wakes the tasks that may now have something to do.
  void note_poll(client::Time now);
  /// In place of that, it wakes them all.
  void wake_all();
  /// Call it after each poll: a thread that misses `max.poll.interval.ms` must not answer for its tasks.
  void keep_serving_queries();
  /// Processes at most `limit` records of each task, and returns the total. Both calls end early when their slice of
  /// time is over or the stores are full, and the next one starts with the tasks that were left out.
  std::size_t process(std::size_t limit, const Now& now);
  bool punctuate(const Now& now);
  /// Whether either has a task to visit.
  bool has_work() const { return !agenda_.to_process.empty() || !agenda_.to_punctuate.empty(); }
  /// Whether the last `punctuate`, or a flush since, has stopped part way.
  bool has_more_to_punctuate() const { return has_more_to_punctuate_; }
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
  /// Whether the thread's share of `statestore.uncommitted.max.bytes` is used up, but for the room that a flush of the
  /// caches needs.
  bool stores_are_full() const { return load_.is_full(); }

  /// Empties the caches, which may forward records.
  void flush();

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
    std::vector<TaskId> tasks{};
  };

  void suspend_quietly();
  /// Gives the tasks their places, and wakes them all. It must follow any change of tasks or partitions.
  void renumber();
  void apply_limits();
  /// Puts a task that has been visited on the lists that it now belongs on.
  void reschedule(std::size_t place);
  /// This thread's part of a limit for the instance. Only 0 gives 0.
  std::size_t share_of(std::int64_t bytes) const;

  template <class Action>
  void for_each_running(Action action);
  template <class Action>
  void take_turns(TaskSet& waiting, std::size_t& first, Action action);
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
  UncommittedLoad load_;
  QueueMemory queue_memory_;
  std::map<TaskId, StreamTask> tasks_;
  std::vector<StreamTask*> by_place_;
  std::map<TopicPartition, std::size_t> owners_;
  TaskAgenda agenda_;
  std::optional<Sealed> sealed_;
  bool is_input_held_ = false;
  bool are_caches_slow_ = false;
  bool has_more_to_punctuate_ = false;
  std::size_t first_to_process_ = 0;
  std::size_t first_to_punctuate_ = 0;
  /// Where `commit_needed()` last found work, and so looks first.
  mutable std::size_t likely_uncommitted_ = 0;
  std::uint64_t polls_ = 0;
  client::Time next_wake_of_all_{};
  client::Time next_query_renewal_{};
  /// The latest that the fed tasks have been woken for.
  std::shared_ptr<const ApplicationProgress> progress_;
};

}  // namespace weir::streams
