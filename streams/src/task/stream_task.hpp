#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "streams/src/base/states.hpp"
#include "streams/src/query/served_state.hpp"
#include "streams/src/restore/restorer.hpp"
#include "streams/src/state/cache_budget.hpp"
#include "streams/src/task/partition_group.hpp"
#include "streams/src/task/processor_graph.hpp"
#include "streams/src/task/services.hpp"
#include "streams/src/task/task_changelogs.hpp"
#include "streams/src/task/task_stores.hpp"
#include "streams/src/task/time/idle_progress.hpp"
#include "streams/src/task/time/store_expiry.hpp"
#include "streams/src/task/time/task_time.hpp"
#include "streams/src/task/time_slice.hpp"

namespace weir::streams {

/// Throws if the topology has no such task.
const Subtopology& subtopology_of(TaskId id, const Plan& plan);
/// Opens a task's stores and returns those with a changelog. The others are emptied, since nothing tells what they
/// have missed.
Restorer::Stores open_for_restore(TaskState& state, TaskId id, const InstanceServices& instance);

/// What the tasks of a thread take their memory from.
struct TaskBudgets {
  detail::CacheBudget& caches;
  UncommittedLoad& uncommitted;
  QueueMemory& queues;
};

/// Runs one sub-topology on one partition number. Failures are thrown, and after one the task must not be committed.
class StreamTask {
 public:
  StreamTask(TaskId id, const ThreadServices& services, const TaskBudgets& budgets, const GlobalViews& globals);
  StreamTask(const StreamTask&) = delete;
  StreamTask& operator=(const StreamTask&) = delete;
  /// Rolls back what is uncommitted, and gives the state back to the registry.
  ~StreamTask();

  TaskStatus status() const { return status_; }
  const TaskContext& context() const { return context_; }
  Partitions partitions() const;
  const std::map<TopicPartition, PartitionGroup::Input>& inputs() const { return group_.inputs(); }
  void add_partition(const TopicPartition& partition);
  void remove_partition(const TopicPartition& partition);

  /// Takes the state from the registry and has it restored, without blocking. Returns whether that is complete.
  bool restore(client::Time now);
  /// See `TaskChangelogs::refill`. It must have returned true before `start()`.
  bool refill_changelogs() { return changelogs_.refill(restoration_, state_, partitions()); }
  /// Initialises the processors and resumes the input. `committed` covers at least the task's own partitions.
  void start(const Offsets& committed, const Now& now);

  // These are as on `PartitionGroup`.
  void add(const PartitionRecords& records, const std::shared_ptr<const void>& loan) { group_.add(records, loan); }
  bool has_records() const { return group_.has_records(); }
  void regulate_input();
  void cut_queues() { group_.cut_queues(); }
  /// It does nothing if it has been called with this number of a poll before.
  void refresh_lags(std::uint64_t poll) {
    if (std::exchange(lags_as_of_, poll) != poll) group_.update_lags();
  }

  void serve_queries_until(client::Time deadline) { served_->expire_at(deadline); }

  /// Returns how many records it processed, which is at most `limit`. It stops early when it finds `slice` over or the
  /// thread's stores full.
  std::size_t process(std::size_t limit, const Now& now, TimeSlice& slice);
  /// Moves time on, and returns whether that or a punctuator has led to anything. It also gives idle stores their
  /// chance to reach the disk.
  bool punctuate(const Now& now);

  /// Whether `punctuate` or `flush` has stopped part way, so that `punctuate` is due again at once.
  bool has_more() const { return time_.has_more() || was_cut_short_; }
  /// Whether it takes no record before the next `punctuate`.
  bool must_punctuate() const {
    return has_more() || (has_unpunctuated_records_ && context_.by_stream_time.is_due(context_.stream_time));
  }
  /// Whether any poll may give it something to do.
  bool awaits_news() const { return awaits_upstream_ || group_.awaits_news(); }
  /// Whether other tasks write one of its inputs, so that news of their progress may give it something to do.
  bool is_fed() const { return is_fed_; }

  bool commit_requested() const { return context_.commit_requested; }
  bool commit_needed() const;
  std::size_t uncommitted_bytes() const { return stores_.uncommitted_bytes(); }
  /// Empties the caches, which may forward records. A task that is to be committed must be flushed before it is
  /// suspended, and again before the commit.
  void flush();
  /// Adds what the task has to commit. In a transaction that is an offset for any work at all, since only offsets
  /// let the group refuse a thread that has lost the task.
  Result<void> collect_offsets(Offsets& offsets);
  /// Sets apart the work that those offsets cover. The task may then go on, but not collect again before `promote`.
  void seal();
  /// Makes the sealed work the task's committed state, once Kafka has committed `offsets`.
  void promote(const Offsets& offsets);

  /// Closes the processors, and returns the first failure of one. The task may still be committed.
  Result<void> suspend();

 private:
  void move_to(TaskStatus status);
  void note_wait_for_state(client::Time now);
  CommittedTimes load_committed(const Offsets& committed);
  void take_in(const OffsetMetadata& metadata, CommittedTimes& times);
  void recover_clocks_from_stores();
  void serve_queries();
  void announce_records_after(const RecordView& processed);
  void process_one(const TakenRecord& record);
  // These return whether there is news for the task's operators, or from them.
  bool follow_upstream();
  bool advance_idle_clocks(Timestamp now);
  bool advance_time();
  bool has_reached(const Horizon& horizon);
  std::optional<std::int64_t> position_of(const PartitionGroup::Input& input);
  ProcessorMetadata metadata_to_commit() const;
  std::optional<TopicPartition> changelog_of(const PlannedStore& store) const;
  [[noreturn]] void rethrow_failure() const;

  ThreadServices services_;
  detail::CacheBudget& cache_budget_;
  UncommittedLoad& load_;
  const Subtopology& subtopology_;
  TaskStatus status_ = TaskStatus::created;
  /// Since the last seal.
  /// How many more the stores have heard of.
  std::size_t records_announced_ = 0;
  bool has_uncommitted_work_ = false;
  bool has_sealed_work_ = false;
  bool has_unpunctuated_records_ = false;
  /// By full stores.
  bool was_cut_short_ = false;
  std::uint64_t lags_as_of_ = 0;
  /// When to warn that the state is still leased to someone else. `never` once that is done.
  std::optional<client::Time> state_overdue_;

  // Each of these refers to those before it.
  StateLease state_;
  std::shared_ptr<Restoration> restoration_;
  TaskStores stores_;
  TaskContext context_;
  TimestampCeiling ceiling_;
  ProcessorGraph graph_;
  PartitionGroup group_;
  TaskTime time_;
  StoreExpiry store_expiry_;

  std::shared_ptr<ServedState> served_ = std::make_shared<ServedState>();
  TaskChangelogs changelogs_{context_.id, services_};
  IdleProgress idle_progress_;
  /// Whether other tasks write one of its inputs, and the latest news of those. It takes no record before the first.
  bool is_fed_ = false;
  std::shared_ptr<const ApplicationProgress> progress_;
  /// Newer, but not to be used before that round of the group is complete.
  std::shared_ptr<const ApplicationProgress> next_progress_;
  std::int64_t round_for_progress_ = 0;
  /// Whether it has heard of progress that it could not take in yet.
  bool awaits_upstream_ = false;
  /// The times and the processors' numbers, as of the last commit and of the one under way.
  ProcessorMetadata committed_metadata_;
  ProcessorMetadata collected_metadata_;
  std::vector<HeaderView> headers_;
};

}  // namespace weir::streams
