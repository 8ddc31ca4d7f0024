#include <algorithm>
#include <utility>

#include <weir/streams/detail/operator_clock.hpp>
#include <weir/streams/processor.hpp>

namespace weir::detail {

Timestamp time_after(Timestamp time, std::int64_t duration) {
  return std::min(time, end_of_time - duration) + duration;
}

void OperatorClock::enable_idling(streams::ProcessorContext& context, Idling idling) {
  context_ = &context;
  idling_ = std::move(idling);
  time_ = std::max(time_, context.commit_metadata(idling_.key).value_or(no_timestamp));
  restart_timeout();
  add_idle_clock(context, *this);
}

void OperatorClock::advance(const CaughtUp& caught_up) {
  const Timestamp time = time_by(caught_up);
  if (time <= time_) return;
  uncounted_from_ = caught_up.until;
  raise_to(time);
  idling_.on_advance();
}

Timestamp OperatorClock::time_by(const CaughtUp& caught_up) const {
  const Timestamp from = std::max(uncounted_from_, time_after(caught_up.since, idling_.timeout));
  if (caught_up.until <= from) return time_;
  // State from before there was an idle timeout, Java's for one, comes with no time but the task's.
  const Timestamp base = time_ == no_timestamp ? context_->stream_time() : time_;
  return std::min(time_after(base, caught_up.until - from), idling_.goal());
}

void OperatorClock::restart_timeout() { uncounted_from_ = time_after(context_->wall_clock_time(), idling_.timeout); }

void OperatorClock::save() { context_->set_commit_metadata(idling_.key, time_); }

}  // namespace weir::detail
