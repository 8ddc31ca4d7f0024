#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "client/src/time.hpp"

namespace weir::client {

/// A histogram of how long something took.
struct Latencies {
  /// Each bucket's highest value. One more takes the rest.
  static constexpr std::array bounds_in_seconds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                                0.25,  0.5,    1.0,   2.5,  10.0,  60.0};

  void add(Duration duration) {
    const double seconds = std::chrono::duration<double>(duration).count();
    std::size_t bucket = 0;
    while (bucket < bounds_in_seconds.size() && seconds > bounds_in_seconds[bucket]) ++bucket;
    ++counts[bucket];
    total_seconds += seconds;
  }

  std::array<std::int64_t, bounds_in_seconds.size() + 1> counts{};
  double total_seconds = 0;
};

}  // namespace weir::client
