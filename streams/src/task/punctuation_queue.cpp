#include "streams/src/task/punctuation_queue.hpp"

#include <limits>
#include <utility>

namespace weir::streams {

Cancellable PunctuationQueue::schedule(Timestamp first_due, std::int64_t interval, Punctuator punctuator) {
  return by_due_time_.emplace(first_due, Schedule{interval, std::move(punctuator), {}})->second.handle;
}

bool PunctuationQueue::punctuate(Timestamp now, const std::function<bool()>& make_room) {
  bool fired = false;
  while (is_due(now) && (!make_room || make_room())) {
    auto due = by_due_time_.extract(by_due_time_.begin());
    const Schedule& schedule = due.mapped();
    if (schedule.handle.is_cancelled()) continue;
    schedule.punctuator(now);
    fired = true;
    const Timestamp last_on_grid = now - (now - due.key()) % schedule.interval;
    if (schedule.handle.is_cancelled() || last_on_grid > std::numeric_limits<Timestamp>::max() - schedule.interval) {
      continue;
    }
    due.key() = last_on_grid + schedule.interval;
    by_due_time_.insert(std::move(due));
  }
  return fired;
}

}  // namespace weir::streams
