#pragma once

#include <optional>
#include <span>

#include <weir/consumer.hpp>

namespace weir::streams {

/// Makes a stream thread's commits outside transactions. A request that got no answer may still arrive, and would move
/// the offsets back. Brokers refuse it only in a later generation, so this has the group rebalance.
class CommitGuard {
 public:
  /// The consumer must outlive it, and run no callback afterwards.
  explicit CommitGuard(Consumer& consumer) : consumer_(consumer) {}

  Result<void> commit(const Offsets& offsets, const Wait& wait);
  Result<void> commit_async(const Offsets& offsets, CommitCallback callback);
  /// For partitions that have no offset yet.
  Result<void> commit_starts(const Offsets& starts, const Wait& wait);

  /// Fails with `rebalance_in_progress` while starts may still arrive, since those would undo whole transactions.
  Result<void> check_starts_are_final();

  void after_poll();
  void on_partitions_gone(std::span<const TopicPartition> partitions);

 private:
  struct Doubt {
    GroupMetadata member{};
    bool concerns_starts = false;
    bool has_asked_to_rebalance = false;
  };

  void note_sent(const Offsets& offsets);
  Doubt& doubt(const GroupMetadata& member);

  Consumer& consumer_;
  std::optional<Doubt> doubt_;
  /// The latest of each partition, to be sent again once nothing can overtake them.
  Offsets sent_;
};

}  // namespace weir::streams
