#pragma once

#include <memory>

#include <weir/records.hpp>

#include "client/src/logger.hpp"
#include "consumer/src/loans.hpp"
#include "consumer/src/subscription_state.hpp"

namespace weir::consumer {

/// How far automatic commits may go: on each partition up to the position, but not past a `Records` that is alive or
/// that an exception has destroyed. It belongs to the application's thread.
class FinishedWork {
 public:
  FinishedWork(SubscriptionState& subscriptions, client::Logger logger);

  /// Takes note of what a poll is about to return.
  void lend(Records& records);
  /// Passes what exceptions have destroyed on to its partitions.
  void collect_abandoned();
  /// The application answers for failed records by seeking to any of them, or just past the last. It has not answered
  /// for earlier ones.
  void note_seek(AssignedPartition& partition, std::int64_t offset);
  /// What the application commits itself is finished, whoever still holds it.
  void note_commit(const Offsets& offsets);

  /// Has the same partitions as `SubscriptionState::positions()`.
  Offsets offsets() const;

 private:
  /// Null if the stretch no longer matters: it has been committed, or is of an earlier assignment or topic.
  AssignedPartition* held_up_by(const Unfinished& stretch) const;

  SubscriptionState& subscriptions_;
  client::Logger logger_;
  std::shared_ptr<Loans> loans_ = std::make_shared<Loans>();
};

}  // namespace weir::consumer
