#include "streams/src/operators/time/operator_clock.hpp"

#include <algorithm>

namespace weir::detail {

void OperatorClock::lead(OperatorClock& other) {
  followers_.push_back(&other);
  other.raise_to(time_);
}

void OperatorClock::enable_idling(Idling idling) {
  idling_ = std::move(idling);
  restart_timeout();
}

void OperatorClock::take_in(Timestamp timestamp) {
  if (!ceiling_.admits(timestamp)) return;
  seen_ = std::max(seen_, timestamp);
  raise_to(limit_ ? std::min(seen_, limit_(seen_)) : seen_);
}

bool OperatorClock::catch_up(Timestamp passed) {
  Timestamp time = std::max(seen_, passed);
  if (time > time_ && limit_) time = std::min(time, limit_(seen_));
  if (time <= time_) return false;
  if (idling_) restart_timeout();
  raise_to(time);
  return true;
}

void OperatorClock::raise_to(Timestamp time) {
  if (time <= time_) return;
  time_ = time;
  for (OperatorClock* follower : followers_) follower->raise_to(time);
}

bool OperatorClock::idle(const CaughtUp& caught_up, Timestamp held) {
  const Timestamp time = std::min(time_by(caught_up), held);
  if (time <= time_) return false;
  uncounted_from_ = caught_up.until;
  raise_to(time);
  return true;
}

Timestamp OperatorClock::time_by(const CaughtUp& caught_up) const {
  const Timestamp from = std::max(uncounted_from_, time_after(caught_up.since, idling_->timeout));
  if (caught_up.until <= from || time_ == no_timestamp) return time_;
  return std::min(time_after(time_, caught_up.until - from), idling_->goal());
}

}  // namespace weir::detail
