#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <weir/admin_types.hpp>
#include <weir/consumer.hpp>

namespace weir::cli {

/// A place in each partition: an argument of `-o`.
class OffsetSpec {
 public:
  /// Throws unless `text` is "beginning", "end", "stored", an offset, "-N" for N offsets before the end, or a time
  /// after "s@" or "e@".
  explicit OffsetSpec(std::string_view text);

  bool is_stored() const { return kind_ == Kind::stored; }

  /// The offsets, each moved into the range that its partition holds. Requires `!is_stored()`.
  Result<PartitionOffsets> resolve(Consumer& consumer, const std::vector<TopicPartition>& partitions,
                                   const Wait& wait) const;

  /// An offset that was given as a number is taken as it is, so that `auto.offset.reset` decides if it is out of range.
  Result<void> seek(Consumer& consumer, const std::vector<TopicPartition>& partitions, const Wait& wait) const;

 private:
  enum class Kind { stored, beginning, absolute, before_end, time };

  Kind kind_ = Kind::stored;
  std::int64_t number_ = 0;
};

}  // namespace weir::cli
