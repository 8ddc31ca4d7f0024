#pragma once

#include <algorithm>
#include <cstdint>

#include <weir/streams/detail/store/store_layout.hpp>

// None of these overflows. A duration must not be negative.

namespace weir::detail {

/// `time + duration`, but no more than `end_of_time`.
inline Timestamp time_after(Timestamp time, std::int64_t duration) {
  return std::min(time, end_of_time - duration) + duration;
}

/// `time - duration`, but no less than `no_timestamp`.
inline Timestamp time_before(Timestamp time, std::int64_t duration) {
  return time < duration ? no_timestamp : time - duration;
}

/// The first multiple of `step` from `time` on, and at least 0.
inline Timestamp round_up(Timestamp time, std::int64_t step) {
  return time <= 0 ? 0 : time_after(time, (step - time % step) % step);
}

}  // namespace weir::detail
