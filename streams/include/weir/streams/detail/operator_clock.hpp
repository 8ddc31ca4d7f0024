#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include <weir/record.hpp>

namespace weir::streams {
class ProcessorContext;
}

namespace weir::detail {

/// `time + duration`, but no more than the highest timestamp. The duration must not be negative.
Timestamp time_after(Timestamp time, std::int64_t duration);

/// A stretch of the wall clock throughout which a task kept up with its input. It has processed all that was written
/// before `until`.
struct CaughtUp {
  Timestamp since = 0;
  Timestamp until = 0;
};

/// One operator's stream time in one task: the highest timestamp that it has seen. As in Java, it starts afresh with
/// the task. With an idle timeout it is committed instead, and follows the wall clock while no records come.
class OperatorClock {
 public:
  struct Idling {
    std::int64_t timeout = 0;
    /// In the commit metadata.
    std::string key{};
    /// The time at which the operator would have nothing left to release. Idling goes no further.
    std::function<Timestamp()> goal{};
    /// Called once idling has moved the time. It may forward.
    std::function<void()> on_advance{};
  };

  OperatorClock() = default;
  OperatorClock(const OperatorClock&) = delete;
  OperatorClock& operator=(const OperatorClock&) = delete;

  /// For a processor's `init()`.
  void enable_idling(streams::ProcessorContext& context, Idling idling);

  Timestamp time() const { return time_; }

  /// For each record.
  void observe(Timestamp timestamp) {
    if (context_ != nullptr) restart_timeout();
    raise_to(timestamp);
  }

  void raise_to(Timestamp time) {
    if (time <= time_) return;
    time_ = time;
    if (context_ != nullptr) save();
  }

  // The task calls these between records.

  bool would_advance(const CaughtUp& caught_up) const { return time_by(caught_up) > time_; }
  /// The task's caches must be empty, or the operator would not have seen all its records.
  void advance(const CaughtUp& caught_up);

 private:
  Timestamp time_by(const CaughtUp& caught_up) const;
  void restart_timeout();
  void save();

  Timestamp time_ = no_timestamp;
  /// Null without idling.
  streams::ProcessorContext* context_ = nullptr;
  Idling idling_{};
  /// The wall clock's time from which on idling has yet to be counted.
  Timestamp uncounted_from_ = 0;
};

/// A node that may close windows on a quiet input. The aggregations upstream in its task must then close them too.
class WindowCloser {
 public:
  /// For the aggregation's `init()`. Returns whether this node has an idle timeout for windows.
  virtual bool lead(OperatorClock& aggregation) = 0;

 protected:
  ~WindowCloser() = default;
};

}  // namespace weir::detail
