#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <tuple>

#include <absl/container/btree_set.h>

#include <weir/streams/detail/operators/windowing.hpp>

#include "streams/src/operators/time/node_time.hpp"

namespace weir::detail {

/// Forwards each row of a windowed aggregation once, by time and then by key. Its times are those of a TimedKey.
///
/// A store sorts each segment by key, so the segment that is being emitted is read once into an index by time.
class FinalEmitter {
 public:
  explicit FinalEmitter(const WindowingParts& parts);

  /// Rows before this time will not be emitted any more.
  Timestamp emitted_before() const { return emitted_before_; }

  void on_created(const TimedKey& row) {
    if (row.time >= emitted_before_ && parts_.layout.segment_of(row.time) <= last_indexed_segment_) {
      index_.emplace(row.time, row.tail, row.key);
    }
  }

  /// Forwards the rows before `first_open`, and returns whether there were any. Rows that close within an emit interval
  /// of the last ones wait for its end, unless a whole segment of them has piled up.
  bool emit_if_due(Timestamp first_open);

  /// Takes the rows before `first_open` as forwarded.
  void skip_to(Timestamp first_open);

  Hold hold() const;

 private:
  void index_through(std::int64_t segment);

  WindowingParts parts_;
  streams::ProcessorContext& context_;
  /// What Java's close time, which the commit metadata holds, is ahead of the first open row.
  std::int64_t close_time_offset_ = 0;
  Timestamp emitted_before_ = 0;
  Timestamp next_due_ = 0;
  bool is_waiting_ = false;
  /// Time, tail and key. Some of these rows may have been deleted since.
  absl::btree_set<std::tuple<Timestamp, std::int64_t, std::string>> index_;
  std::int64_t last_indexed_segment_ = -1;
  std::string buffer_;
};

}  // namespace weir::detail
