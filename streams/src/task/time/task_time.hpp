#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "streams/src/base/committed_times.hpp"
#include "streams/src/operators/time/node_time.hpp"
#include "streams/src/task/partition_group.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// The clocks of one task, and what ties them together. Two things flow down its graph:
///  - a limit, which no clock may pass: the earliest time that an input from other tasks or a buffer may still give;
///  - the time that has been passed, to which a clock moves on even if its own records are earlier.
class TaskTime {
 public:
  /// The arguments must outlive it.
  TaskTime(const Plan& plan, const Subtopology& subtopology, const PartitionGroup& group, TimestampCeiling& ceiling,
           const Timestamp& wall_clock_time);
  TaskTime(const TaskTime&) = delete;
  TaskTime& operator=(const TaskTime&) = delete;

  // Call these in this order. The nodes are initialised between the last two.
  /// The inputs must have their partition times. `metadata` is that of the processors, and must outlive this.
  void load(CommittedTimes committed, const ProcessorMetadata& metadata);
  detail::NodeTime& of_node(std::string_view name) { return *by_name_.at(name); }
  /// Null unless a reader of the sink's topic needs its time.
  detail::OperatorClock* clock_of_sink(const detail::NodeSpec& sink);
  void connect();

  /// For when the task gains or loses a partition.
  void on_inputs_changed();

  /// For each record, before it is processed.
  void on_record(Timestamp timestamp) {
    highest_timestamp_ = std::max(highest_timestamp_, timestamp);
    if (task_clock_ != nullptr) task_clock_->time.observe(timestamp);
  }

  Timestamp stream_time() const { return task_clock_ != nullptr ? task_clock_->time.time() : highest_timestamp_; }

  struct Advance {
    bool has_moved = false;
    bool has_released = false;
  };
  /// Moves the clocks on as far as they may go, and has each operator forward a slice of what is then due.
  Advance advance();
  /// Whether the last `advance()` has left work for the next. The task may commit in between, but should take no
  /// record.
  bool has_more() const { return has_more_; }

  bool has_idle_timeouts() const { return has_idle_timeouts_; }
  bool would_idle(const detail::CaughtUp& caught_up) const;
  /// The caches must be empty, or an operator would not have seen all its records. `advance()` must follow.
  bool idle(const detail::CaughtUp& caught_up);

  /// The time by which a store with a clock may expire, so that nobody misses a row.
  Timestamp expiry_limit(const detail::StoreSpec& store) const;
  /// The store has expired up to `time`, so its clock has been there.
  void resume_from(const detail::StoreSpec& store, Timestamp time);
  /// For a task that has lost its committed clocks: the store has a row with this timestamp.
  void recover(const detail::StoreSpec& store, Timestamp seen);
  /// Adds what the task's next run and its readers need to know.
  void save(ProcessorMetadata& facts) const;

 private:
  struct Clock;

  class Node final : public detail::NodeTime {
   public:
    /// A node upstream that may limit time here.
    struct Limiter {
      const Node* node = nullptr;
      /// Whether a user's processor lies between them, which may give later timestamps.
      bool is_behind_custom = false;
    };

    Node(TaskTime& owner, const detail::NodeSpec& node) : task(owner), spec(node) {}

    detail::OperatorClock& use_clock(detail::ClockUse use) override;
    void hold_back(std::function<detail::Hold()> function) override { hold = std::move(function); }

    /// The earliest time in its buffer, or in those of the tasks that write its inputs.
    Timestamp held() const;
    Timestamp limit() const;
    /// The latest time that one of its inputs or parents has passed.
    Timestamp passed_to_it() const;

    TaskTime& task;
    const detail::NodeSpec& spec;
    std::vector<const Node*> parents;
    /// Of a source. Null stands for an input from outside.
    std::vector<const InputTime*> inputs;
    std::vector<Limiter> limiters;
    Clock* clock = nullptr;
    std::function<bool()> release;
    std::function<void()> skip_due;
    std::function<detail::Hold()> hold;
    Timestamp passed_on = no_timestamp;
  };

  struct Clock {
    Clock(TaskTime& task, Timestamp start, Timestamp seen) : time(task.ceiling_, task.wall_clock_time_, start, seen) {}

    detail::OperatorClock time;
    detail::ClockUse::Kind kind = detail::ClockUse::Kind::plain;
    bool is_of_sink = false;
    std::vector<const Node*> users;
    std::vector<Node::Limiter> limiters;
  };

  Clock& clock_named(const std::string& name);
  Timestamp time_of_inputs(const Node& node) const;
  void find_limiters(Node& node) const;
  void lead_windows(Clock& clock) const;
  Timestamp limit_by(const std::vector<Node::Limiter>& limiters, Timestamp seen) const;
  bool advance_node(Node& node, Advance& advance);

  const Plan& plan_;
  const Subtopology& subtopology_;
  const PartitionGroup& group_;
  TimestampCeiling& ceiling_;
  const Timestamp& wall_clock_time_;
  /// Parents come first.
  std::deque<Node> nodes_;
  std::map<std::string_view, Node*> by_name_;
  std::map<std::string, Clock, std::less<>> clocks_;
  Clock* task_clock_ = nullptr;
  CommittedTimes committed_;
  const ProcessorMetadata* metadata_ = nullptr;
  Timestamp highest_timestamp_ = no_timestamp;
  /// The earliest timestamp that may be waiting in an input from outside.
  Timestamp outside_backlog_ = no_timestamp;
  bool has_idle_timeouts_ = false;
  bool has_more_ = false;
};

}  // namespace weir::streams
