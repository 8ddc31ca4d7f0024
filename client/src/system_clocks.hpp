#pragma once

#include <chrono>
#include <ctime>

#include "client/src/time.hpp"

// The steady clocks that the standard library lacks. Each one's times compare only with each other.

namespace weir::client {

inline Time read_system_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return Time(std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec));
}

/// Unlike `Clock`, it goes on while the machine is suspended.
inline Time boot_time() { return read_system_clock(CLOCK_BOOTTIME); }

/// Moves in steps of a few milliseconds, and is cheap enough to read for each record.
inline Time coarse_time() { return read_system_clock(CLOCK_MONOTONIC_COARSE); }

}  // namespace weir::client
