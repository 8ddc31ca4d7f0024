#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

#include <weir/record.hpp>

#include "client/src/time.hpp"

namespace weir::client {

inline Time read_system_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

/// The system clock's current millisecond.
///
/// Reading that clock costs as much as encoding a record. On x86 the processor's cycle counter is cheaper, and shows
/// for most records of a busy thread that the millisecond which it read last cannot be over.
inline Timestamp read_wall_clock() {
  using std::chrono::milliseconds;
#ifdef __x86_64__
  // Every such counter is faster than this, so it needs no calibration.
  constexpr std::chrono::nanoseconds longest_tick{2};
  thread_local struct {
    std::uint64_t tick;
    std::uint64_t ticks_left;
    Timestamp time;
  } last{};

  const std::uint64_t tick = __builtin_ia32_rdtsc();
  if (tick - last.tick < last.ticks_left) return last.time;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto time = std::chrono::floor<milliseconds>(now);
  last = {tick, static_cast<std::uint64_t>((time + milliseconds(1) - now) / longest_tick), time.count()};
  return last.time;
#else
  return std::chrono::floor<milliseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
#endif
}

}  // namespace weir::client
