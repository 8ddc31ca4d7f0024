#pragma once

#include <chrono>

namespace weir::client {

/// Only the host can tell what it is now.
using Time = std::chrono::steady_clock::time_point;
using Duration = Time::duration;
using Millis = std::chrono::milliseconds;

inline constexpr Time never = Time::max();

/// `now + delay`, or `never` where that would overflow.
constexpr Time after(Time now, Millis delay) {
  return delay >= std::chrono::duration_cast<Millis>(never - now) ? never : now + delay;
}

}  // namespace weir::client
