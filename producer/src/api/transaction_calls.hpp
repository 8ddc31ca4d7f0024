#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "producer/src/base/progress.hpp"
#include "producer/src/delivery/delivery_queue.hpp"
#include "producer/src/identity/transaction_manager.hpp"

namespace weir::producer {

/// The application's side of transactions: it passes each call to the manager's thread and waits for the outcome,
/// running delivery callbacks meanwhile. Thread-safe.
///
/// An init, commit or abort goes on when its wait ends. Its outcome is kept for the call that repeats it, and every
/// other call is refused until then, so that the application cannot act on a guess.
class TransactionCalls {
 public:
  struct Hooks {
    /// Runs a task on the manager's thread.
    std::function<void(std::function<void(Time)>)> post;
    std::function<std::optional<Error>()> connection_failure;
  };

  /// `manager` is null if the producer is not transactional. All that is passed in outlives this object.
  TransactionCalls(const ProducerConfig& config, TransactionManager* manager, DeliveryQueue& deliveries,
                   Progress& progress, Hooks hooks);

  Result<void> init(const Wait& wait);
  Result<void> begin();
  Result<void> send_offsets(const Offsets& offsets, const GroupMetadata& group, const Wait& wait);
  Result<void> commit(const Wait& wait);
  Result<void> abort(const Wait& wait);

  /// Leaves an open transaction able only to abort, and gives the error for the call that was refused.
  Error spoil(const Error& refusal);

  /// Requires a manager. Later calls fail with `closed`.
  Result<void> close(const Wait& wait);
  /// Ends the calls that still wait, because the manager's thread has gone.
  void stop();

 private:
  struct Outcome {
    Result<void> result;
    std::atomic<bool> is_known = false;
  };
  using OutcomePtr = std::shared_ptr<Outcome>;
  using Command = std::function<void(TransactionManager::Done, Time)>;

  Result<void> check(std::string_view method) const;
  Result<void> run_to_end(std::string_view method, void (TransactionManager::*step)(TransactionManager::Done),
                          const Wait& wait);
  OutcomePtr start(Command command);
  Waited await(const Outcome& outcome, Time deadline, const std::stop_token& stop);
  Result<void> ask(Command command);
  static Result<void> result_of(const Outcome& outcome);
  Error unfinished(std::string_view what, Waited waited, const Wait& wait);

  const ProducerConfig& config_;
  TransactionManager* const manager_;
  DeliveryQueue& deliveries_;
  Progress& progress_;
  const Hooks hooks_;
  std::atomic<bool> is_closed_ = false;
  std::atomic<bool> is_stopped_ = false;

  std::mutex mutex_;
  /// The call that has to be repeated, and where its outcome will be.
  std::string_view pending_method_;
  OutcomePtr pending_;
};

}  // namespace weir::producer
