#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <weir/error.hpp>

#include "client/src/time.hpp"
#include "streams/src/base/failure.hpp"
#include "streams/src/ports/group_participant.hpp"

namespace weir::streams {

/// Whether the error says that the group no longer counts the thread as the owner of its tasks.
bool means_fenced(const Error& error);

/// Where a stream thread stands with its commit and its group, and what it may do there. It has no clock and does no
/// I/O: the `StreamThread` tells it what has happened, and asks it what comes next.
class ThreadMachine {
 public:
  enum class Phase {
    /// It has no tasks, and has not handed over a join.
    unassigned,
    /// From the hand-over of a join to the assignment. A commit would carry a stale generation.
    joining,
    working,
    /// Offsets are on their way to the group, and processing goes on. Only under at-least-once.
    committing,
    /// Nothing may be committed any more. The thread drops its tasks and leaves the group, to start over.
    rolling_back,
    /// It has failed and dropped its tasks. Its next join asks all members to stop.
    must_ask_to_stop,
    has_asked_to_stop,
    /// By any member's request, its own included.
    told_to_stop,
    closed,
  };

  struct Settings {
    bool is_transactional = false;
    client::Millis commit_interval{};
    client::Millis retry_backoff{};
    client::Millis task_timeout{};
  };

  /// What the tasks have to say about the next commit.
  struct Work {
    /// No more may be processed before it: a processor has asked for it, or the uncommitted writes are at a limit.
    bool is_urgent = false;
    /// An earlier commit has sealed work, and has not succeeded so far.
    bool is_sealed = false;
  };

  enum class Commit { none, in_background, blocking };
  enum class Verdict { roll_back, await_rebalance, try_again, give_up };
  using Ticket = std::uint64_t;

  explicit ThreadMachine(const Settings& settings) : settings_(settings), patience_(settings.task_timeout) {}

  Phase phase() const { return phase_; }

  // What the thread may do.

  /// False once the tasks are gone for good, or about to be. The consumer's callbacks then do nothing.
  bool keeps_tasks() const;
  bool takes_input() const { return keeps_tasks() && phase_ != Phase::rolling_back; }
  /// Whether to process and punctuate. `are_caches_slow` says that forwarding their updates would hold up the group.
  bool may_work(bool are_caches_slow) const;
  bool may_commit(client::Time now) const { return is_settled() && now >= earliest_commit_; }
  Commit commit_due(client::Time now, Work work) const;
  /// When the interval calls for one, or `never` while none can be made.
  client::Time next_commit() const;
  /// Why the thread must now ask for a rebalance, if it must. It says so once.
  std::optional<std::string_view> take_reason_to_rejoin(client::Time now);

  // Commits.

  void restart_interval(client::Time now) { next_commit_ = client::after(now, settings_.commit_interval); }
  /// The answer must come with the ticket.
  Ticket on_commit_sent();
  /// Whether this answer is the one awaited. Any other means nothing.
  bool take_answer(Ticket ticket) { return ticket == ticket_ && stop_awaiting(); }
  /// Must come before a blocking commit, a join and the end. Returns whether a commit was in flight, which the thread
  /// then has to repeat if it wants to know the outcome.
  bool stop_awaiting();
  void on_committed() { patience_.note_progress(); }
  Verdict on_commit_failed(const Error& error, client::Time now);

  // The group.

  void on_join();
  void on_assignment(const ThreadAssignment& assignment, client::Time now);
  /// Tasks have been closed although their commit failed.
  void on_revoked_uncommitted(const Error& cause);
  void on_lost(bool had_work);

  // Going back to the last commit.

  /// Whether that may cure this failure of a send or a transaction, and there is time left to try.
  bool may_roll_back_after(const Error& failure, client::Time now);
  void on_rollback();
  void on_rolled_back();
  void on_work_discarded(bool had_consumed_input) { has_input_to_replay_ = had_consumed_input; }
  /// Whether `task.timeout.ms` is running for input that was discarded, so that `on_caught_up()` would be news.
  bool awaits_replay() const { return patience_.is_counting() && has_input_to_replay_; }
  /// A commit that seemed to fail may have succeeded, or the next owner may have done the work. No commit then shows
  /// that the trouble is over.
  void on_caught_up();

  // The end.

  void on_last_commit_begun();
  /// Why work has been thrown away since then, if any has.
  const std::optional<Error>& lost_work() const { return lost_work_; }
  void on_stop_wanted();
  void on_close() { move_to(Phase::closed); }

 private:
  /// Whether no join or rollback is under way, and the end has not begun.
  bool is_settled() const;
  void move_to(Phase next);

  Settings settings_;
  Phase phase_ = Phase::unassigned;
  Ticket ticket_ = 0;
  client::Time next_commit_{};
  client::Time earliest_commit_{};
  /// For commits and deliveries.
  Patience patience_;
  bool has_input_to_replay_ = false;
  bool owes_join_ = false;
  client::Time next_probe_ = client::never;
  std::optional<Error> lost_work_;
};

}  // namespace weir::streams
