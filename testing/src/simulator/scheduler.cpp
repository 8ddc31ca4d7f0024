#include "testing/src/simulator/scheduler.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include <fmt/core.h>

namespace weir::testing {
namespace {

using namespace std::chrono_literals;

constexpr client::Duration shortest_yield = 20us;
constexpr client::Duration longest_yield = 5ms;
/// Now and then a thread waits for a core, so that packets and other threads overtake it.
constexpr int turns_per_stall = 64;
constexpr client::Duration longest_stall = 5ms;
/// In real time.
constexpr auto suspiciously_long_turn = 30s;

}  // namespace

class Scheduler::Handle final : public client::StartedThread {
 public:
  Handle(Scheduler& scheduler, std::shared_ptr<Strand> strand) : scheduler_(scheduler), strand_(std::move(strand)) {}

  void join() override {
    while (!strand_->has_ended) scheduler_.sleep(strand_.get(), client::never);
  }
  bool is_current() const override { return scheduler_.running_ == strand_.get(); }

 private:
  Scheduler& scheduler_;
  std::shared_ptr<Strand> strand_;
};

Scheduler::Scheduler(std::uint64_t seed, Dice& dice, std::function<std::string(const std::string&)> explain)
    : seed_(seed), dice_(dice), explain_(std::move(explain)) {}

Scheduler::~Scheduler() { join_ended_threads(); }

std::unique_ptr<client::StartedThread> Scheduler::start(Owner& owner, client::ThreadOptions options,
                                                        std::function<void()> body) {
  join_ended_threads();
  auto strand = std::make_shared<Strand>();
  strand->owner = &owner;
  strand->name = options.name;
  strand->body = std::move(body);
  strand->real = system_.start_thread(std::move(options), [this, &started = *strand] { run_to_end(started); });
  ++owner.live_threads;
  strands_.push_back(strand);
  make_ready(*strand);
  return std::make_unique<Handle>(*this, std::move(strand));
}

void Scheduler::run_to_end(Strand& strand) {
  await_baton(strand);
  client::host_of_this_thread = strand.owner->host;
  // What the body holds is destroyed here too, while this thread still has the baton.
  std::exchange(strand.body, nullptr)();

  strand.has_ended = true;
  --strand.owner->live_threads;
  wake(&strand);
  Strand& next = choose_next();
  const auto found = std::ranges::find(strands_, &strand, &std::shared_ptr<Strand>::get);
  ended_.push_back(std::move(*found));
  strands_.erase(found);
  hand_baton_to(next);
}

void Scheduler::join_ended_threads() {
  for (const auto& strand : std::exchange(ended_, {})) strand->real->join();
}

void Scheduler::sleep(const void* awaited, client::Time deadline) {
  Strand& self = *running_;
  self.awaited = awaited;
  self.next_yield = {};
  if (deadline != client::never) set_alarm(self, deadline);
  Strand& next = choose_next();
  if (&next == &self) return;
  self.has_baton = 0;
  hand_baton_to(next);
  await_baton(self);
}

void Scheduler::yield() {
  Strand& self = *running_;
  const client::Duration pause = self.next_yield;
  if (pause > client::Duration::zero()) sleep(nullptr, now_ + pause);
  self.next_yield = std::clamp(2 * pause, shortest_yield, longest_yield);
}

void Scheduler::wake(const void* awaited) {
  if (director_.awaited == awaited) make_ready(director_);
  for (const auto& strand : strands_) {
    if (strand->awaited == awaited) make_ready(*strand);
  }
}

void Scheduler::wake_threads_of(const Owner& owner) {
  for (const auto& strand : strands_) {
    if (strand->owner == &owner && strand.get() != running_) make_ready(*strand);
  }
}

void Scheduler::summon_director() {
  make_ready(director_);
  is_director_summoned_ = true;
}

void Scheduler::at(client::Time time, std::function<void()> event) {
  timers_.emplace(time, Timer{.event = std::move(event)});
}

void Scheduler::make_ready(Strand& strand) {
  if (std::exchange(strand.is_ready, true)) return;
  if (const auto alarm = std::exchange(strand.alarm, std::nullopt)) timers_.erase(*alarm);
  strand.awaited = nullptr;
  ready_.push_back(&strand);
}

void Scheduler::set_alarm(Strand& strand, client::Time time) {
  strand.alarm = timers_.emplace(time, Timer{.sleeper = &strand});
}

Scheduler::Strand& Scheduler::choose_next() {
  turns_.store(turns_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  if (std::exchange(is_director_summoned_, false)) {
    std::erase(ready_, &director_);
    director_.is_ready = false;
    return director_;
  }
  while (true) {
    fire_due_timers();
    if (Strand* next = take_ready()) return *next;
    if (timers_.empty()) give_up("all threads wait for something that will never happen");
    now_ = std::max(now_, timers_.begin()->first);
  }
}

Scheduler::Strand* Scheduler::take_ready() {
  while (!ready_.empty()) {
    std::swap(dice_.pick(ready_), ready_.back());
    Strand& strand = *ready_.back();
    ready_.pop_back();
    strand.is_ready = false;
    if (strand.owner == nullptr) return &strand;
    if (strand.owner->frozen_until > now_) {
      set_alarm(strand, strand.owner->frozen_until);
    } else if (dice_.between(1, turns_per_stall) == 1) {
      set_alarm(strand, now_ + dice_.between(shortest_yield, longest_stall));
    } else {
      return &strand;
    }
  }
  return nullptr;
}

void Scheduler::fire_due_timers() {
  while (!timers_.empty() && timers_.begin()->first <= now_) {
    Timer& timer = timers_.begin()->second;
    if (timer.sleeper != nullptr) {
      make_ready(*timer.sleeper);
    } else {
      timers_.extract(timers_.begin()).mapped().event();
    }
  }
}

void Scheduler::hand_baton_to(Strand& next) {
  // From the store on, the next thread may run and change anything.
  client::Host& system = system_;
  client::Host::Word* const baton = &next.has_baton;
  running_ = &next;
  *baton = 1;
  system.wake(baton);
}

void Scheduler::await_baton(Strand& strand) {
  std::optional<std::uint64_t> watched_turn;
  while (strand.has_baton == 0) {
    if (&strand != &director_) {
      system_.wait(strand.has_baton, 0, client::never);
      continue;
    }
    const client::Time deadline = system_.now() + suspiciously_long_turn;
    system_.wait(strand.has_baton, 0, deadline);
    if (strand.has_baton != 0 || system_.now() < deadline) continue;
    if (const std::uint64_t turn = turns_; std::exchange(watched_turn, turn) == turn) {
      const std::string warning = fmt::format(
          "weir: the simulation of seed {} stands still. One of its threads loops, or blocks outside Weir: in a sleep, "
          "on a condition variable, or on a lock that another holds across a call to Weir.\n",
          seed_);
      std::fputs(warning.c_str(), stderr);
    }
  }
}

void Scheduler::give_up(const std::string& reason) const {
  std::string text = explain_(reason) + "\nThe threads that are left:\n";
  for (const auto& strand : strands_) text += fmt::format("  {} of {}\n", strand->name, strand->owner->name);
  std::fputs(text.c_str(), stderr);
  std::abort();
}

}  // namespace weir::testing
