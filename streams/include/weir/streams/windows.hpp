#pragma once

#include <chrono>
#include <optional>

#include <weir/streams/grace.hpp>

// A window takes records until stream time has passed its end by `grace`; docs/time.md says how that time moves.
// Invalid durations make the topology invalid.

namespace weir::streams {

/// Windows of one size that start at the multiples of `advance`, from time 0 on. They leave out their end.
struct TimeWindows {
  std::chrono::milliseconds size{};
  /// Empty takes `size`, for tumbling windows. With less, windows overlap.
  std::optional<std::chrono::milliseconds> advance{};
  Grace grace;
};

/// A window for each distinct set of a key's records that lie no further apart than `time_difference`.
struct SlidingWindows {
  std::chrono::milliseconds time_difference{};
  Grace grace;
};

/// A session runs from a key's first record to its last, with no pause longer than `inactivity_gap`. Its grace period
/// starts once that gap has passed.
struct SessionWindows {
  std::chrono::milliseconds inactivity_gap{};
  Grace grace;
};

/// The options of `WindowedStream::emit_on_window_close`.
struct FinalResults {
  /// Once no record has come for this long, stream time follows the wall clock until the open windows have closed.
  /// Only time during which the task is known to have processed all its input counts. Empty waits for records.
  std::optional<std::chrono::milliseconds> idle_timeout{};
};

}  // namespace weir::streams
