#include "streams/src/instance/thread_machine.hpp"

#include <chrono>
#include <optional>
#include <random>
#include <set>

#include "tests/support/catch.hpp"

namespace weir::test::thread_machine_test {
namespace {

using namespace std::chrono_literals;
using streams::ThreadMachine;
using Commit = ThreadMachine::Commit;
using Phase = ThreadMachine::Phase;
using Verdict = ThreadMachine::Verdict;

constexpr client::Time start{};
const Error timeout(ErrorCode::timed_out, "no answer");
const Error rebalancing(ErrorCode::rebalance_in_progress, "the group is rebalancing");
const Error too_late(ErrorCode::illegal_generation, "too late");
const streams::ThreadAssignment stop{.error = Error(ErrorCode::shutdown_requested, "asked to stop")};

ThreadMachine working(bool is_transactional = false) {
  ThreadMachine machine(
      {.is_transactional = is_transactional, .commit_interval = 1s, .retry_backoff = 100ms, .task_timeout = 1min});
  machine.restart_interval(start);
  machine.on_join();
  machine.on_assignment({}, start);
  return machine;
}

TEST_CASE("Only the interval's commit under at-least-once goes to the background") {
  const bool is_transactional = GENERATE(false, true);
  const ThreadMachine machine = working(is_transactional);
  CHECK(machine.next_commit() == start + 1s);
  CHECK(machine.commit_due(start + 999ms, {}) == Commit::none);
  CHECK(machine.commit_due(start + 1s, {}) == (is_transactional ? Commit::blocking : Commit::in_background));
  CHECK(machine.commit_due(start, {.is_urgent = true}) == Commit::blocking);
  CHECK(machine.commit_due(start, {.is_sealed = true}) == Commit::blocking);
}

TEST_CASE("While a commit is in flight work goes on, and only an urgent commit follows") {
  ThreadMachine machine = working();
  const auto ticket = machine.on_commit_sent();
  CHECK(machine.may_work(true));
  CHECK(machine.commit_due(start + 1h, {.is_sealed = true}) == Commit::none);
  CHECK(machine.commit_due(start, {.is_urgent = true, .is_sealed = true}) == Commit::blocking);
  CHECK(machine.take_answer(ticket));
  CHECK(machine.phase() == Phase::working);
  CHECK(!machine.take_answer(ticket));
}

TEST_CASE("The answer to a commit that was given up is not taken for that of the next") {
  ThreadMachine machine = working();
  const auto old_ticket = machine.on_commit_sent();
  SECTION("it was repeated") { CHECK(machine.stop_awaiting()); }
  SECTION("the tasks were lost") { machine.on_lost(true); }
  SECTION("they were rolled back") {
    machine.on_rollback();
    machine.on_rolled_back();
  }
  CHECK(!machine.take_answer(old_ticket));
  machine.on_join();
  machine.on_assignment({}, start);
  const auto ticket = machine.on_commit_sent();
  CHECK(!machine.take_answer(old_ticket));
  CHECK(machine.take_answer(ticket));
}

TEST_CASE("A join allows no commit, and work only without a transaction or slow caches") {
  const bool is_transactional = GENERATE(false, true);
  ThreadMachine machine = working(is_transactional);
  machine.on_join();
  CHECK(machine.commit_due(start + 1h, {.is_urgent = true}) == Commit::none);
  CHECK(machine.next_commit() == client::never);
  CHECK(machine.may_work(false) == !is_transactional);
  CHECK(!machine.may_work(true));
  machine.on_assignment({}, start);
  CHECK(machine.may_work(true));
  CHECK(machine.may_commit(start));
}

TEST_CASE("A failed commit waits for the backoff, and is given up after task.timeout.ms without a success") {
  ThreadMachine machine = working();
  CHECK(machine.on_commit_failed(timeout, start) == Verdict::try_again);
  CHECK(machine.commit_due(start + 99ms, {.is_urgent = true}) == Commit::none);
  CHECK(machine.commit_due(start + 100ms, {.is_sealed = true}) == Commit::blocking);
  CHECK(machine.on_commit_failed(rebalancing, start + 1min) == Verdict::await_rebalance);
  CHECK(machine.on_commit_failed(timeout, start + 1min) == Verdict::give_up);
  machine.on_committed();
  CHECK(machine.on_commit_failed(timeout, start + 1min) == Verdict::try_again);
  CHECK(machine.on_commit_failed({ErrorCode::group_authorization_failed, "no"}, start + 1min) == Verdict::give_up);
}

TEST_CASE("Catching up after a rollback stops task.timeout.ms") {
  ThreadMachine machine = working();
  CHECK(machine.may_roll_back_after(timeout, start));
  machine.on_work_discarded(true);
  CHECK(machine.awaits_replay());
  CHECK(!machine.may_roll_back_after(timeout, start + 1min));
  machine.on_caught_up();
  CHECK(!machine.awaits_replay());
  CHECK(machine.may_roll_back_after(timeout, start + 1min));
}

TEST_CASE("No rebalance ends a rollback before the tasks are gone") {
  ThreadMachine machine = working(true);
  SECTION("a commit is fenced") { CHECK(machine.on_commit_failed(too_late, start) == Verdict::roll_back); }
  SECTION("revoked tasks leave their records in the transaction") { machine.on_revoked_uncommitted(timeout); }
  machine.on_lost(false);
  machine.on_join();
  machine.on_assignment({}, start);
  CHECK(machine.phase() == Phase::rolling_back);
  CHECK(machine.lost_work().has_value());
  CHECK(!machine.takes_input());
  CHECK(!machine.may_work(false));
  CHECK(!machine.may_commit(start + 1h));
  machine.on_rolled_back();
  CHECK(machine.phase() == Phase::unassigned);
}

TEST_CASE("The last commit hears only of work that is lost after it has begun") {
  ThreadMachine machine = working();
  machine.on_revoked_uncommitted(timeout);
  CHECK(machine.phase() == Phase::working);
  machine.on_last_commit_begun();
  machine.on_lost(false);
  CHECK(!machine.lost_work());
  machine.on_lost(true);
  CHECK(machine.lost_work().has_value());
}

TEST_CASE("A thread asks once for the rebalance that its assignment calls for, unless it has joined anyway") {
  ThreadMachine machine = working();
  machine.on_join();
  machine.on_assignment({.follow_up_rebalance = true, .probing_rebalance_after = 1min}, start);
  const bool has_joined = GENERATE(false, true);
  if (has_joined) machine.on_join();
  CHECK(machine.take_reason_to_rejoin(start).has_value() == !has_joined);
  CHECK(!machine.take_reason_to_rejoin(start + 59s));
  CHECK(machine.take_reason_to_rejoin(start + 1min).has_value() == !has_joined);
  CHECK(!machine.take_reason_to_rejoin(start + 1h));
}

TEST_CASE("A request to stop that misses one join goes with the next") {
  ThreadMachine machine = working();
  machine.on_join();
  machine.on_stop_wanted();
  CHECK(!machine.keeps_tasks());
  CHECK(machine.take_reason_to_rejoin(start).has_value());
  machine.on_assignment({}, start);
  CHECK(machine.take_reason_to_rejoin(start).has_value());
  machine.on_join();
  machine.on_assignment({}, start);
  CHECK(machine.phase() == Phase::has_asked_to_stop);
  CHECK(!machine.take_reason_to_rejoin(start));
  machine.on_assignment(stop, start);
  CHECK(machine.phase() == Phase::told_to_stop);
}

TEST_CASE("A request to stop outranks a rollback") {
  ThreadMachine machine = working();
  machine.on_rollback();
  machine.on_assignment(stop, start);
  machine.on_rolled_back();
  CHECK(machine.phase() == Phase::told_to_stop);
  CHECK(!machine.may_roll_back_after(timeout, start));
}

/// Tells the machine of any event, with no more care than a `StreamThread` takes.
void tell_any(ThreadMachine& machine, std::mt19937& random, client::Time now) {
  const auto event = random() % 40;
  if (event < 10) {
    machine.on_assignment({.follow_up_rebalance = event == 0}, now);
  } else if (event < 18) {
    machine.stop_awaiting();
    machine.on_join();
  } else if (event < 26) {
    if (machine.commit_due(now, {}) == Commit::in_background) machine.on_commit_sent();
  } else if (event < 30) {
    machine.on_rolled_back();
  } else if (event == 30) {
    machine.on_assignment(stop, now);
  } else if (event == 31) {
    machine.stop_awaiting();
    machine.on_stop_wanted();
  } else if (!machine.keeps_tasks()) {
    if (event == 32) machine.on_close();
  } else if (event < 34) {
    machine.on_lost(true);
  } else if (event < 36) {
    machine.on_rollback();
  } else {
    machine.stop_awaiting();
    if (event == 36) machine.on_revoked_uncommitted(timeout);
    machine.on_commit_failed(event == 37 ? too_late : timeout, now);
  }
}

TEST_CASE("No order of events makes an illegal move, or brings back tasks that are gone for good") {
  const bool is_transactional = GENERATE(false, true);
  std::mt19937 random(1);
  std::set<Phase> seen;
  int comebacks = 0;
  for (int run = 0; run < 300; ++run) {
    ThreadMachine machine = working(is_transactional);
    for (client::Time now = start; now < start + 50s; now += 1s) {
      const bool kept_tasks = machine.keeps_tasks();
      tell_any(machine, random, now);
      seen.insert(machine.phase());
      if (!kept_tasks && (machine.keeps_tasks() || machine.may_work(false) || machine.may_commit(now))) ++comebacks;
    }
  }
  CHECK(comebacks == 0);
  CHECK(seen.contains(Phase::committing) == !is_transactional);
  CHECK(seen.size() == (is_transactional ? 8U : 9U));
}

}  // namespace
}  // namespace weir::test::thread_machine_test
