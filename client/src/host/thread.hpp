#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <system_error>

#include "client/src/host/host.hpp"

namespace weir::client {

/// A thread of the host. Destroying it, or assigning to it, requests a stop and joins it.
class Thread {
 public:
  Thread() = default;
  /// `body` must not throw. Throws `std::system_error` if the thread cannot be started.
  Thread(ThreadOptions options, std::function<void(const std::stop_token&)> body);
  Thread(Thread&&) noexcept = default;
  Thread& operator=(Thread&& other) noexcept;
  ~Thread() { stop_and_join(); }

  /// True from its start until it is joined or detached.
  explicit operator bool() const { return thread_ != nullptr; }
  bool is_current() const { return thread_ && thread_->is_current(); }

  void request_stop() { stop_.request_stop(); }
  void stop_and_join();
  void detach() { thread_.reset(); }

 private:
  std::stop_source stop_{std::nostopstate};
  std::unique_ptr<StartedThread> thread_;
};

Error cannot_start_thread(const std::system_error& refusal);

/// Tells apart the threads that are alive. Null is none of them.
using ThreadId = const void*;

inline ThreadId this_thread_id() { return static_cast<ThreadId>(&host_of_this_thread); }

}  // namespace weir::client
