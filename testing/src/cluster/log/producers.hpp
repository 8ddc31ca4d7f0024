#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include <weir/result.hpp>

#include "testing/src/cluster/log/batch.hpp"

namespace weir::testing::model {

/// What one partition knows of the idempotent producers that have written to it.
class Producers {
 public:
  struct Written {
    std::int32_t first_sequence = 0;
    std::int32_t last_sequence = 0;
    std::int64_t base_offset = 0;
    Timestamp max_timestamp = no_timestamp;
  };

  /// Among the producer's last five batches.
  const Written* find_duplicate(const BatchHeader& batch) const;
  /// Of its epoch, its sequence and its place in a transaction.
  Result<void> check(const BatchHeader& batch) const;
  /// Takes a batch that has its offsets.
  void note_written(const BatchHeader& batch);

  /// If so, the leader need not ask the transaction's coordinator.
  bool is_in_transaction(ProducerEpoch producer) const;
  /// The leader is about to ask. Should that fail, the batches behind this one must not overtake it.
  void note_verification(const BatchHeader& batch, bool is_version_2);
  /// Only a leader's memory holds them.
  void forget_verifications() { verifications_.clear(); }

  void begin_transaction(ProducerEpoch producer, std::int64_t offset);
  /// Returns its first offset, if it wrote here.
  std::optional<std::int64_t> end_transaction(ProducerEpoch producer);
  std::optional<std::int64_t> first_open_offset() const;

  /// Compaction keeps the header of such a batch, so that a broker can rebuild the producer's state from the log.
  bool is_latest(const BatchHeader& batch) const;

 private:
  struct State {
    std::int16_t epoch = -1;
    std::vector<Written> recent{};
    std::optional<std::int64_t> transaction_start{};
  };

  struct Verification {
    std::int16_t epoch = -1;
    std::int32_t lowest_sequence = 0;
    bool is_version_2 = false;
  };

  const State* find(std::int64_t id) const;
  State& at_epoch(ProducerEpoch producer);
  bool is_in_sequence(const BatchHeader& batch) const;

  std::map<std::int64_t, State> states_;
  std::map<std::int64_t, Verification> verifications_;
  std::multiset<std::int64_t> open_offsets_;
};

}  // namespace weir::testing::model
