#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/src/host/host.hpp"
#include "testing/src/simulator/dice.hpp"

namespace weir::testing {

/// Runs threads one at a time in virtual time, in an order that the dice decide. They are real threads that pass a
/// baton: Weir blocks inside `catch` and goes by thread identity, which fibers would break. Only the thread with the
/// baton may call it. The thread that made it has the baton first, and is its director.
class Scheduler {
 public:
  /// What the threads of one process share.
  struct Owner {
    std::string name{};
    client::Host* host = nullptr;
    client::Time frozen_until{};
    std::int32_t live_threads = 0;
  };

  /// `explain` puts a reason into its context, for when the simulation cannot go on.
  Scheduler(std::uint64_t seed, Dice& dice, std::function<std::string(const std::string&)> explain);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  /// Requires that all threads have ended.
  ~Scheduler();

  client::Time now() const { return now_; }
  /// Each reading takes a moment, as on a real clock.
  client::Time read_clock() { return now_ += client::Duration(50); }

  std::unique_ptr<client::StartedThread> start(Owner& owner, client::ThreadOptions options, std::function<void()> body);

  /// Until `wake(awaited)` or the deadline. It may return sooner.
  void sleep(const void* awaited, client::Time deadline);
  /// Sleeps briefly, unless the thread has slept since its last call.
  void yield();
  void wake(const void* awaited);
  void wake_threads_of(const Owner& owner);
  /// Ends the director's sleep, and has it run next.
  void summon_director();

  /// `event` runs between two threads' turns, and must not block.
  void at(client::Time time, std::function<void()> event);

  /// For when no thread can be unwound. Prints the reason and aborts.
  [[noreturn]] void give_up(const std::string& reason) const;

 private:
  struct Strand;
  class Handle;

  struct Timer {
    /// Either wakes this or runs that.
    Strand* sleeper = nullptr;
    std::function<void()> event{};
  };
  /// Those of one time stay in the order in which they were set.
  using Timers = std::multimap<client::Time, Timer>;

  struct Strand {
    Owner* owner = nullptr;
    std::string name{};
    client::Host::Word has_baton = 0;
    bool is_ready = false;
    const void* awaited = nullptr;
    std::optional<Timers::iterator> alarm{};
    /// Zero if it has slept since its last `yield()`.
    client::Duration next_yield{};
    bool has_ended = false;
    std::function<void()> body{};
    std::unique_ptr<client::StartedThread> real{};
  };

  void run_to_end(Strand& strand);
  void make_ready(Strand& strand);
  void set_alarm(Strand& strand, client::Time time);
  Strand& choose_next();
  Strand* take_ready();
  void fire_due_timers();
  void hand_baton_to(Strand& next);
  void await_baton(Strand& strand);
  void join_ended_threads();

  const std::uint64_t seed_;
  Dice& dice_;
  std::function<std::string(const std::string&)> explain_;
  client::Host& system_ = client::host();
  /// Not zero, which Weir takes for long ago.
  client::Time now_{std::chrono::hours(24)};
  Timers timers_;
  Strand director_{.name = "the test"};
  std::vector<std::shared_ptr<Strand>> strands_;
  std::vector<std::shared_ptr<Strand>> ended_;
  std::vector<Strand*> ready_;
  Strand* running_ = &director_;
  bool is_director_summoned_ = false;
  /// The director reads it without the baton.
  std::atomic<std::uint64_t> turns_ = 0;
};

}  // namespace weir::testing
