#include "testing/src/cluster/base/agenda.hpp"

#include <algorithm>

namespace weir::testing::model {

void Timer::start_at(Time due) {
  stop();
  entry_ = agenda_.running_.emplace(due, this);
}

void Timer::start_in(Millis delay) { start_at(agenda_.in(delay)); }

void Timer::start_within(Millis delay) {
  const Time due = agenda_.in(delay);
  if (!entry_ || due < (*entry_)->first) start_at(due);
}

void Timer::stop() {
  if (entry_) agenda_.running_.erase(*entry_);
  entry_.reset();
}

void Agenda::advance(Now time) {
  now_ = {std::max(now_.steady, time.steady), time.wall};
  run_due();
}

void Agenda::run_due() {
  while (next_deadline() <= now_.steady) {
    Timer& timer = *running_.begin()->second;
    timer.stop();
    // A copy, which outlives the timer if it must.
    const std::function<void()> action = timer.action_;
    action();
  }
}

void Agenda::run_in(Millis delay, std::function<void()> action) {
  const auto place = unowned_.emplace(unowned_.end());
  place->emplace(*this, [this, place, run = std::move(action)] {
    unowned_.erase(place);
    run();
  });
  (*place)->start_in(delay);
}

}  // namespace weir::testing::model
