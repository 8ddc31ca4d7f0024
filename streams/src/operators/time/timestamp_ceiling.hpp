#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include <weir/error.hpp>

#include "streams/src/base/arithmetic.hpp"

namespace weir::streams {

/// Keeps out timestamps from the future, since a single one would close all windows for good.
class TimestampCeiling {
 public:
  TimestampCeiling(std::function<Timestamp()> wall_clock, std::chrono::milliseconds max_ahead)
      : wall_clock_(std::move(wall_clock)), max_ahead_(max_ahead) {}

  /// It reads the clock only for a timestamp above all that it has admitted so far.
  bool admits(Timestamp timestamp) {
    if (timestamp <= latest_) [[likely]] {
      return true;
    }
    latest_ = detail::time_after(wall_clock_(), max_ahead_.count());
    return timestamp <= latest_;
  }

  /// For a timestamp that it has not admitted.
  Error refusal(Timestamp timestamp) const;

 private:
  std::function<Timestamp()> wall_clock_;
  std::chrono::milliseconds max_ahead_;
  Timestamp latest_ = no_timestamp;
};

}  // namespace weir::streams
