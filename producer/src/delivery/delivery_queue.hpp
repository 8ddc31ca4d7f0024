#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "client/src/host/thread.hpp"
#include "client/src/logger.hpp"
#include "producer/src/base/batch.hpp"
#include "producer/src/base/progress.hpp"
#include "producer/src/delivery/backlog.hpp"
#include "producer/src/delivery/memory_budget.hpp"
#include "producer/src/delivery/meter.hpp"
#include "protocol/src/spares.hpp"

namespace weir::producer {

/// Carries outcomes from the sender to the application's threads, and knows which records are still unreported.
/// Thread-safe. Callbacks run on one thread at a time, in the order in which their batches finished.
class DeliveryQueue {
 public:
  DeliveryQueue(const ProducerConfig& config, MemoryBudget& memory, Progress& progress, client::Logger logger);

  /// Counts the records of a sealed batch as unreported, and returns the round that they belong to.
  std::uint64_t expect(std::int32_t record_count);
  /// Starts a new round and returns the old one, which a flush then waits for.
  std::uint64_t end_round();
  /// Whether every record up to that round has its outcome, and its callback has returned.
  bool is_reported(std::uint64_t round) const;

  /// Ends the round and runs callbacks until it is reported.
  Waited await_reports(Time deadline, const std::stop_token& stop);

  /// Takes batches that have their outcome, leaving `batches` empty.
  void finish(std::vector<BatchPtr>& batches);

  /// Runs the callbacks that are due, unless some are running already. Returns how many ran.
  std::size_t run_callbacks() { return has_due_.load(std::memory_order_relaxed) ? run_due() : 0; }
  bool is_in_callback() const { return runner_.load(std::memory_order_relaxed) == client::this_thread_id(); }
  /// From now on `run_callbacks` drops them instead, and their failures count as unheard.
  void discard_callbacks() { discards_ = true; }

  /// The first failure, since the last call, of a record without a callback.
  std::optional<Error> take_unheard_failure();
  /// The same since the last call of either. It leaves the failure for `take_unheard_failure` too, so that a flush
  /// which succeeds still vouches for every record since the last.
  std::optional<Error> take_fresh_failure();
  bool has_fresh_failure() const { return has_fresh_failure_.load(std::memory_order_relaxed); }
  /// The first exception, since the last call, that a callback threw.
  std::optional<Error> take_callback_failure();

  /// Keeps a callback until all of its `users` have been released: by the caller, or here as a record is reported.
  SharedCallback& share(IndexedDeliveryCallback callback, std::size_t users);
  void release(SharedCallback& shared, std::size_t users);

  /// Gives a list that has no capacity that of one that has been used before, if there is one.
  void recycle_into(std::vector<PendingCallback>& list);
  void recycle_into(std::vector<PendingShare>& list);

  Meter& meter() { return meter_; }
  Backlog& backlog() { return backlog_; }

 private:
  /// Failed records that no callback has heard of.
  struct Losses {
    std::int64_t count = 0;
    std::optional<Error> first{};
  };

  bool note_losses(const Error& error, std::int64_t count);
  std::optional<Error> take(Losses& losses) const;
  std::size_t run_due();
  void run_callbacks_of(const Batch& batch);
  void release_shares_of(const Batch& batch);
  void note_callback_failure(const Error& error);
  void retire(Batch& batch);

  const bool is_transactional_;
  MemoryBudget& memory_;
  Progress& progress_;
  client::Logger logger_;
  Meter meter_;
  Backlog backlog_;

  std::atomic<bool> has_due_ = false;
  std::atomic<bool> has_fresh_failure_ = false;
  std::atomic<bool> discards_ = false;
  std::atomic<client::ThreadId> runner_ = nullptr;
  /// Belongs to the runner.
  std::vector<BatchPtr> running_;

  mutable std::mutex mutex_;
  std::vector<BatchPtr> due_;
  std::uint64_t round_ = 0;
  std::map<std::uint64_t, std::int64_t> unreported_by_round_;
  Losses unflushed_;
  Losses fresh_;
  std::optional<Error> callback_failure_;
  protocol::Spares<std::vector<PendingCallback>> spare_callbacks_;
  protocol::Spares<std::vector<PendingShare>> spare_shares_;
  std::list<SharedCallback> shared_;
};

}  // namespace weir::producer
