#pragma once

#include <functional>
#include <list>
#include <map>
#include <optional>
#include <utility>

#include <weir/record.hpp>

#include "client/src/time.hpp"

namespace weir::testing::model {

using client::Millis;
using client::never;
using client::Time;

struct Now {
  Time steady{};
  Timestamp wall = 0;
};

class Agenda;

/// Runs its action once for each start. The action may destroy the timer.
class Timer {
 public:
  Timer(Agenda& agenda, std::function<void()> action) : agenda_(agenda), action_(std::move(action)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { stop(); }

  void start_at(Time due);
  void start_in(Millis delay);
  /// Leaves an earlier time as it is.
  void start_within(Millis delay);
  void stop();

 private:
  friend Agenda;

  Agenda& agenda_;
  std::function<void()> action_;
  std::optional<std::multimap<Time, Timer*>::iterator> entry_;
};

/// The model's time, and all that it plans to do. Timers that are due together run in the order of their starts.
class Agenda {
 public:
  explicit Agenda(Now start) : now_(start) {}

  Time now() const { return now_.steady; }
  Timestamp wall_time() const { return now_.wall; }
  Time in(Millis delay) const { return client::after(now_.steady, delay); }
  Time next_deadline() const { return running_.empty() ? never : running_.begin()->first; }

  void advance(Now time);
  void run_due();
  /// For an action that nobody will cancel.
  void run_in(Millis delay, std::function<void()> action);

 private:
  friend Timer;

  Now now_;
  std::multimap<Time, Timer*> running_;
  std::list<std::optional<Timer>> unowned_;
};

}  // namespace weir::testing::model
