#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

// What the streams workloads compute. StreamsPeer.java states the same.

namespace weir::bench {

inline constexpr std::chrono::seconds window_size{10};
/// How much of a value the filter-map keeps, and of each side the join.
inline constexpr std::size_t kept_bytes = 50;
/// How far apart in time the records of two streams may be to join. It is the grace period too.
inline constexpr std::chrono::seconds join_window{1};

/// The key that the repartition groups by, which has 4,096 values.
inline std::string_view group_of(std::string_view key) { return key.substr(0, 3); }

inline bool passes_filter(std::string_view key) { return key.back() % 2 == 0; }

}  // namespace weir::bench
