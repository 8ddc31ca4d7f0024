#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "protocol/src/records/batch_header.hpp"

namespace weir::consumer {

/// Offsets between which one producer's batches were aborted. Those of other producers may lie in between.
struct AbortedSpan {
  std::int64_t producer_id = 0;
  std::int64_t first_offset = 0;
  std::int64_t last_offset = 0;
};

/// Tells which batches of one completed fetch were aborted.
class AbortedTransactions {
 public:
  /// `spans` are in the order of their first offsets.
  explicit AbortedTransactions(std::vector<AbortedSpan> spans);

  /// Batches must come in order.
  bool covers(const protocol::BatchHeader& batch);

 private:
  std::vector<AbortedSpan> spans_;
  std::size_t next_ = 0;
  /// The last offset of each producer's latest span that has begun.
  absl::flat_hash_map<std::int64_t, std::int64_t> aborted_until_;
};

}  // namespace weir::consumer
