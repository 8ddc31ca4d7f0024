#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>

#include "client/src/host/host.hpp"

namespace weir::client {

/// Lets threads sleep until something that a mutex guards has changed. Thread-safe.
class Condition {
 public:
  /// Wakes all sleepers. Change the state under the lock first. It makes a system call only if somebody sleeps.
  void notify() {
    const Host::Word* const word = &word_;
    std::uint32_t before = word_.load();
    while (!word_.compare_exchange_weak(before, (before | has_sleepers) + 1)) {
    }
    if ((before & has_sleepers) != 0) host().wake(word);
  }

  /// Returns true once `is_met()` is, and false at the deadline or on a stop. It asks with the lock held.
  bool wait(std::unique_lock<std::mutex>& lock, Time deadline, const std::stop_token& stop, const auto& is_met) {
    if (is_met()) return true;
    const std::stop_callback on_stop(stop, [this] { notify(); });
    while (true) {
      const std::uint32_t seen = word_.fetch_or(has_sleepers) | has_sleepers;
      if (stop.stop_requested() || (deadline != never && host().now() >= deadline)) return false;
      lock.unlock();
      host().wait(word_, seen, deadline);
      lock.lock();
      if (is_met()) return true;
    }
  }

  void wait(std::unique_lock<std::mutex>& lock, const auto& is_met) { wait(lock, never, {}, is_met); }

 private:
  static constexpr std::uint32_t has_sleepers = 1;

  /// The other bits count the notifications.
  Host::Word word_ = 0;
};

/// Returns at the deadline or on a stop.
void pause_until(Time deadline, const std::stop_token& stop = {});

inline void pause_for(Millis duration, const std::stop_token& stop = {}) {
  pause_until(after(host().now(), duration), stop);
}

}  // namespace weir::client
