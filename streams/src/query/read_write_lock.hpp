#pragma once

#include <mutex>
#include <shared_mutex>

namespace weir::streams {

/// A shared mutex at which a waiting writer holds up later readers. With glibc's, readers that overlap would keep it
/// out for ever.
class ReadWriteLock {
 public:
  void lock() {
    const std::lock_guard queue(turnstile_);
    mutex_.lock();
  }
  void unlock() { mutex_.unlock(); }

  void lock_shared() {
    const std::lock_guard queue(turnstile_);
    mutex_.lock_shared();
  }
  void unlock_shared() { mutex_.unlock_shared(); }

 private:
  std::mutex turnstile_;
  std::shared_mutex mutex_;
};

}  // namespace weir::streams
