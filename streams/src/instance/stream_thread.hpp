#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "streams/src/instance/meter_publisher.hpp"
#include "streams/src/instance/standby_tasks.hpp"
#include "streams/src/instance/task_manager.hpp"
#include "streams/src/instance/thread_machine.hpp"

namespace weir::streams {

/// One member of the group and its tasks. It does what its `ThreadMachine` allows, and tells that what came of it.
///
/// It has no thread of its own: whoever owns it calls `start()`, `run_once()` until it is time to stop, `commit_last()`
/// and `close()`. The first three throw what they cannot recover from; after that, only `shut_down_application()` and
/// `close()` may be called.
class StreamThread final : private GroupParticipant {
 public:
  using StateListener = std::function<void(ThreadState)>;

  /// `index` counts from 1. Without a `meter` it publishes no metrics. Throws if the clients cannot be opened.
  StreamThread(const InstanceServices& instance, std::int32_t index, StateListener listener,
               InstanceMeter* meter = nullptr);

  ThreadState state() const { return state_; }

  void start();
  /// Polls, processes, punctuates and commits.
  void run_once();
  /// Stops processing and commits, waiting out a rebalance if need be.
  void commit_last();
  /// Makes every member of the group fail.
  Result<void> shut_down_application();
  /// Discards whatever is uncommitted and leaves the group.
  void close();

  /// Whether the thread failed because a member asked the application to shut down.
  bool heard_shutdown_request() const { return machine_.phase() == Phase::told_to_stop; }

 private:
  using Phase = ThreadMachine::Phase;

  ThreadReport prepare_join() override;
  void on_assignment(ThreadAssignment assignment) override;
  void on_assigned();
  void on_revoked(std::span<const TopicPartition> partitions);
  void on_lost();
  void on_commit_answered(ThreadMachine::Ticket ticket, const Result<void>& outcome);
  void in_callback(const std::function<void()>& action);
  void throw_if_callback_failed() const;

  void subscribe();
  /// Returns false if it is to be tried again.
  bool prepare_producer();
  client::Millis poll_timeout() const;
  void poll(const Wait& wait);
  bool may_work() const { return machine_.may_work(tasks_.are_caches_slow()); }
  bool may_write() const;
  void work_until_next_poll();
  void start_restored_tasks(const Now& time);

  // These return whether a commit was made or sent.
  bool commit_if_due(client::Time now);
  bool commit_and_wait();
  bool commit_in_background();
  /// Tells the machine how a commit has ended, and throws if the thread is to give up.
  bool conclude(const Result<void>& outcome);

  void restart_from_last_commit();
  void discard_tasks(bool is_dropped);
  void finish_commit_in_flight();
  void move_to(ThreadState state);
  void publish_metrics_if_due(client::Time now);
  Now now() const { return instance_.environment.now(); }

  const InstanceServices& instance_;
  const Config& config_;
  std::string name_;
  client::Logger log_;
  StateListener listener_;
  ThreadState state_ = ThreadState::created;

  ThreadMachine machine_;
  /// For how long it processes, or punctuates, before it commits and polls.
  client::Millis slice_;

  MeterPublisher publisher_;
  ThreadMeter& meter_ = publisher_.meter();
  SlowWork slow_work_{config_, log_};
  RecordCollector collector_;
  ErrorPolicy errors_;
  std::unique_ptr<InputConsumer> consumer_;
  /// Null where there is no real group.
  std::shared_ptr<const detail::Lease> lease_ = consumer_->lease();
  TaskManager tasks_;
  StandbyTasks standbys_{instance_, log_};

  ThreadReport report_;
  /// What went wrong inside the consumer's callbacks, to be thrown when its call has returned.
  std::optional<Error> callback_failure_;

  /// How many records each task may process before punctuations and commits are checked.
  std::size_t batch_size_ = 1;
  bool more_to_process_ = false;
  client::Time assigned_at_{};
  /// Since when transactions have failed to start.
  std::optional<client::Time> unprepared_since_;
};

}  // namespace weir::streams
