#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "streams/src/operators/time/timestamp_ceiling.hpp"

namespace weir::detail {

/// A stretch of the wall clock throughout which a task kept up with its input. It has processed all that was written
/// before `until`.
struct CaughtUp {
  Timestamp since = 0;
  Timestamp until = 0;
};

/// Lets a clock follow the wall clock while no records come.
struct Idling {
  std::int64_t timeout = 0;
  /// The time at which the operator would have nothing left to release. Idling goes no further.
  std::function<Timestamp()> goal{};
};

/// One operator's stream time in one task, which never falls. It is the highest timestamp that the operator has seen,
/// or a later time that all upstream has passed, but no more than a limit: the time of what is still on its way.
class OperatorClock {
 public:
  /// Takes the highest timestamp seen.
  using Limit = std::function<Timestamp(Timestamp)>;

  /// The references must outlive the clock.
  OperatorClock(streams::TimestampCeiling& ceiling, const Timestamp& wall_clock_time, Timestamp time, Timestamp seen)
      : ceiling_(ceiling), wall_clock_time_(wall_clock_time), time_(time), seen_(seen) {}
  OperatorClock(const OperatorClock&) = delete;
  OperatorClock& operator=(const OperatorClock&) = delete;

  Timestamp time() const { return time_; }
  Timestamp seen() const { return seen_; }

  /// For each record. A timestamp from the future moves nothing.
  void observe(Timestamp timestamp) {
    if (idling_) restart_timeout();
    if (timestamp > time_) take_in(timestamp);
  }
  /// The same, but it throws for such a timestamp: a store would keep its row for as long.
  void observe_to_store(Timestamp timestamp) {
    if (!ceiling_.admits(timestamp)) [[unlikely]] {
      throw Exception(ceiling_.refusal(timestamp));
    }
    observe(timestamp);
  }

  // The rest is for the task.

  void set_limit(Limit limit) { limit_ = std::move(limit); }
  /// From now on, `other` is never behind this clock.
  void lead(OperatorClock& other);
  void enable_idling(Idling idling);

  /// Moves on as far as the limit now allows, given that all upstream has passed `passed`. Returns whether it moved.
  bool catch_up(Timestamp passed);
  /// Regardless of the limit.
  void raise_to(Timestamp time);

  bool would_idle(const CaughtUp& caught_up) const { return idling_ && time_by(caught_up) > time_; }
  /// Goes no further than `held`, the earliest time that a buffer upstream still has. Returns whether it moved.
  bool idle(const CaughtUp& caught_up, Timestamp held);

 private:
  void take_in(Timestamp timestamp);
  Timestamp time_by(const CaughtUp& caught_up) const;
  void restart_timeout() { uncounted_from_ = time_after(wall_clock_time_, idling_->timeout); }

  streams::TimestampCeiling& ceiling_;
  const Timestamp& wall_clock_time_;
  Timestamp time_;
  Timestamp seen_;
  /// Empty if nothing upstream can lag.
  Limit limit_;
  std::vector<OperatorClock*> followers_;
  std::optional<Idling> idling_;
  /// The wall clock's time from which on idling has yet to be counted.
  Timestamp uncounted_from_ = 0;
};

}  // namespace weir::detail
