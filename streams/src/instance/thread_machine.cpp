#include "streams/src/instance/thread_machine.hpp"

#include <algorithm>
#include <utility>

#include "client/src/machine/moves.hpp"
#include "protocol/src/invariant.hpp"
#include "streams/src/output/record_collector.hpp"

namespace weir::streams {
namespace {

// No commit is in flight across a join or the end, and a rollback ends only with the tasks gone.
constexpr client::Moves<ThreadMachine::Phase> moves_of_a_thread() {
  using enum ThreadMachine::Phase;
  return {
      {unassigned, {joining, working, rolling_back, must_ask_to_stop, told_to_stop, closed}},
      {joining, {working, unassigned, rolling_back, must_ask_to_stop, told_to_stop, closed}},
      {working, {committing, joining, unassigned, rolling_back, must_ask_to_stop, told_to_stop, closed}},
      {committing, {working, unassigned, rolling_back, told_to_stop}},
      {rolling_back, {unassigned, must_ask_to_stop, told_to_stop, closed}},
      {must_ask_to_stop, {has_asked_to_stop, told_to_stop, closed}},
      {has_asked_to_stop, {told_to_stop, closed}},
      {told_to_stop, {closed}},
  };
}

constexpr auto thread_moves = moves_of_a_thread();

}  // namespace

bool means_fenced(const Error& error) {
  return error.code() == ErrorCode::illegal_generation || error.code() == ErrorCode::unknown_member_id;
}

bool ThreadMachine::keeps_tasks() const {
  return is_settled() || phase_ == Phase::joining || phase_ == Phase::rolling_back;
}

// A rebalance may take longer than a transaction may. And what goes into the caches during a join has to be forwarded
// before any task can be handed over.
bool ThreadMachine::may_work(bool are_caches_slow) const {
  return is_settled() || (phase_ == Phase::joining && !settings_.is_transactional && !are_caches_slow);
}

ThreadMachine::Commit ThreadMachine::commit_due(client::Time now, Work work) const {
  if (!may_commit(now)) return Commit::none;
  if (work.is_urgent) return Commit::blocking;
  if (phase_ == Phase::committing) return Commit::none;
  // Only a blocking commit looks for a coordinator that has moved, and tries again.
  if (work.is_sealed) return Commit::blocking;
  if (now < next_commit_) return Commit::none;
  // A producer has one transaction at a time, so there is nowhere to write until this one has ended.
  return settings_.is_transactional || phase_ != Phase::working ? Commit::blocking : Commit::in_background;
}

client::Time ThreadMachine::next_commit() const {
  return phase_ == Phase::working ? std::max(next_commit_, earliest_commit_) : client::never;
}

std::optional<std::string_view> ThreadMachine::take_reason_to_rejoin(client::Time now) {
  if (std::exchange(owes_join_, false)) {
    return phase_ == Phase::must_ask_to_stop ? "the application is to stop" : "the assignment asked for it";
  }
  if (!is_settled() || now < next_probe_) return std::nullopt;
  next_probe_ = client::never;
  return "probing whether warm-up replicas have caught up";
}

ThreadMachine::Ticket ThreadMachine::on_commit_sent() {
  invariant(phase_ == Phase::working && !settings_.is_transactional, "one commit of offsets is in flight at most");
  move_to(Phase::committing);
  return ++ticket_;
}

bool ThreadMachine::stop_awaiting() {
  if (phase_ != Phase::committing) return false;
  move_to(Phase::working);
  return true;
}

ThreadMachine::Verdict ThreadMachine::on_commit_failed(const Error& error, client::Time now) {
  earliest_commit_ = client::after(now, settings_.retry_backoff);
  if (means_fenced(error)) {
    lost_work_ = error;
    move_to(Phase::rolling_back);
    return Verdict::roll_back;
  }
  if (error.code() == ErrorCode::rebalance_in_progress) return Verdict::await_rebalance;
  return patience_.tolerates(error, now) ? Verdict::try_again : Verdict::give_up;
}

void ThreadMachine::on_join() {
  // Whoever wanted a rebalance has one.
  owes_join_ = false;
  if (phase_ == Phase::must_ask_to_stop) move_to(Phase::has_asked_to_stop);
  if (is_settled()) move_to(Phase::joining);
}

void ThreadMachine::on_assignment(const ThreadAssignment& assignment, client::Time now) {
  if (phase_ == Phase::told_to_stop || phase_ == Phase::closed) return;
  if (assignment.error && assignment.error->code() == ErrorCode::shutdown_requested) {
    owes_join_ = false;
    return move_to(Phase::told_to_stop);
  }
  // A request to stop may have come too late for the join that ends here.
  owes_join_ = assignment.follow_up_rebalance || phase_ == Phase::must_ask_to_stop;
  const auto probing_after = assignment.probing_rebalance_after;
  next_probe_ = probing_after ? client::after(now, *probing_after) : client::never;
  if (phase_ == Phase::joining || phase_ == Phase::unassigned) move_to(Phase::working);
}

void ThreadMachine::on_revoked_uncommitted(const Error& cause) {
  lost_work_ = cause;
  // Their records are in the open transaction, which therefore must never commit.
  if (settings_.is_transactional) move_to(Phase::rolling_back);
}

void ThreadMachine::on_lost(bool had_work) {
  if (had_work) lost_work_.emplace(ErrorCode::unknown_member_id, "the tasks were lost");
  if (takes_input()) move_to(Phase::unassigned);
}

bool ThreadMachine::may_roll_back_after(const Error& failure, client::Time now) {
  if (!keeps_tasks() || failure.recovery() != Recovery::retry) return false;
  return means_transaction_lost(failure) || patience_.tolerates(failure, now);
}

void ThreadMachine::on_rollback() { move_to(Phase::rolling_back); }

// Leaving the group may have seen a rebalance through, and brought the request to stop.
void ThreadMachine::on_rolled_back() {
  if (phase_ == Phase::rolling_back) move_to(Phase::unassigned);
}

void ThreadMachine::on_caught_up() {
  patience_.note_progress();
  has_input_to_replay_ = false;
}

void ThreadMachine::on_last_commit_begun() {
  lost_work_.reset();
  next_probe_ = client::never;
}

void ThreadMachine::on_stop_wanted() {
  if (!keeps_tasks()) return;
  move_to(Phase::must_ask_to_stop);
  owes_join_ = true;
}

bool ThreadMachine::is_settled() const {
  return phase_ == Phase::working || phase_ == Phase::committing || phase_ == Phase::unassigned;
}

void ThreadMachine::move_to(Phase next) {
  if (next != phase_) thread_moves.make(phase_, next, "a stream thread's commit and join make only legal moves");
}

}  // namespace weir::streams
