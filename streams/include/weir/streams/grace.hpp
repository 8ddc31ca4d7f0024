#pragma once

#include <chrono>
#include <concepts>

namespace weir::streams {

/// How far out of order a record may come and still count. It takes any duration, and has no default: too little drops
/// records, too much delays final results, and only you know your input.
struct Grace : std::chrono::milliseconds {
  template <class Duration>
    requires std::convertible_to<Duration, std::chrono::milliseconds>
  constexpr Grace(Duration length) : std::chrono::milliseconds(length) {}

  template <bool Chosen = false>
  Grace() {
    static_assert(Chosen,
                  "a window needs a grace period: say how far out of order a record may come, as in `.grace = 5s` or "
                  "JoinWindows::within(10s, 5s); with `.grace = 0s`, a window closes as soon as time has passed it");
  }
};

}  // namespace weir::streams
