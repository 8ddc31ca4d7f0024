#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include <weir/admin_types.hpp>
#include <weir/consumer.hpp>

#include "tools/cli/offset_spec.hpp"

namespace weir::cli {

/// Tells when a consumer has read its partitions to their ends. A partition's end is fixed when it is first assigned,
/// so that producers cannot keep moving it away.
class EndTracker {
 public:
  EndTracker(Consumer& consumer, OffsetSpec end) : consumer_(consumer), end_(end) {}

  Result<void> on_assigned(const Wait& wait);
  void on_revoked() { unfinished_.reset(); }

  /// The first offset that is not to be read.
  std::int64_t end_of(const TopicPartition& partition) const { return ends_.at(partition); }

  /// Pauses the partitions that this poll has taken to their ends.
  void note_progress(const Records& records);

  /// Never true without partitions. Throws if the brokers have to be asked and do not answer.
  bool is_at_end(const Wait& wait);

 private:
  void check_positions(const Wait& wait);
  void finish(const TopicPartition& partition);

  Consumer& consumer_;
  OffsetSpec end_;
  PartitionOffsets ends_;
  /// Empty without an assignment.
  std::optional<std::set<TopicPartition>> unfinished_;
  bool positions_are_unchecked_ = false;
};

}  // namespace weir::cli
