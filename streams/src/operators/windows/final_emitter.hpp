#pragma once

#include <cstdint>
#include <string>

#include <weir/streams/detail/operators/windowing.hpp>

#include "streams/src/operators/time/node_time.hpp"
#include "streams/src/operators/time/work_slice.hpp"
#include "streams/src/operators/windows/due_index.hpp"

namespace weir::detail {

/// Forwards each row of a windowed aggregation once, by time and then by key. Its times are those of a TimedKey.
///
/// A store sorts each segment by key, so an index lists the rows by time. Rows that have closed never change, so a
/// number is enough to say how far a slice has got among those of one time.
class FinalEmitter {
 public:
  explicit FinalEmitter(const WindowingParts& parts);

  /// Rows before this time will not be emitted any more.
  Timestamp emitted_before() const { return place_.time; }
  ReleasePlace place() const { return place_; }

  void on_created(const TimedKey& row) {
    if (row.time >= place_.time) index_.insert({row.time, row.tail, std::string(row.key)});
  }
  void on_erased(const TimedKey& row) { index_.try_erase({row.time, row.tail, std::string(row.key)}); }

  /// Forwards a slice of the rows before `first_open`, and returns whether there were any. Rows that close within an
  /// emit interval of the last ones wait for its end, unless a whole segment of them has piled up.
  bool emit_if_due(Timestamp first_open);

  /// Takes the rows before `first_open` as forwarded.
  void skip_to(Timestamp first_open);

  Hold hold() const;

 private:
  /// Returns whether the rows from before the task started are listed, up to the end of this segment.
  bool list_inherited(std::int64_t segment, WorkSlice& slice);
  /// Returns whether the index's first entry gave a result.
  bool emit_next(WorkSlice& slice);

  WindowingParts parts_;
  streams::ProcessorContext& context_;
  NodeTime& time_;
  DueIndex& index_;
  /// What Java's close time, which the commit metadata holds, is ahead of the first open row.
  std::int64_t close_time_offset_ = 0;
  ReleasePlace place_;
  /// How many of `place_.rows` an earlier run has emitted that the index has yet to give.
  std::int64_t rows_to_skip_ = 0;
  Timestamp next_due_ = 0;
  bool is_waiting_ = false;
  bool is_between_slices_ = false;
  /// The storage keys of the inherited rows that are not listed yet. `unlisted_end_` is not included.
  std::string unlisted_from_;
  std::string unlisted_end_;
  std::string buffer_;
};

}  // namespace weir::detail
