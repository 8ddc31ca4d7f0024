#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>

#include "client/src/host/condition.hpp"

namespace weir::producer {

enum class Waited { done, timed_out, cancelled };

/// What blocked calls sleep on. Whoever changes something that one may wait for announces it. Thread-safe.
class Progress {
 public:
  void announce() {
    {
      const std::scoped_lock lock(mutex_);
      ++announcements_;
    }
    changed_.notify();
  }

  /// Calls `is_done`, holding no lock, at once and then after each announcement.
  Waited wait(client::Time deadline, const std::stop_token& stop, auto&& is_done) {
    std::unique_lock lock(mutex_);
    while (true) {
      const std::uint64_t seen = announcements_;
      lock.unlock();
      if (is_done()) return Waited::done;
      if (stop.stop_requested()) return Waited::cancelled;
      if (client::host().now() >= deadline) {
        client::host().yield();
        return Waited::timed_out;
      }
      lock.lock();
      changed_.wait(lock, deadline, stop, [&] { return announcements_ != seen; });
    }
  }

 private:
  std::mutex mutex_;
  client::Condition changed_;
  std::uint64_t announcements_ = 0;
};

}  // namespace weir::producer
