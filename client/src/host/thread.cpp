#include "client/src/host/thread.hpp"

#include <utility>

namespace weir::client {

Thread::Thread(ThreadOptions options, std::function<void(const std::stop_token&)> body)
    : stop_(), thread_(host().start_thread(std::move(options), [body = std::move(body), stop = stop_.get_token()] {
        body(stop);
      })) {}

Thread& Thread::operator=(Thread&& other) noexcept {
  if (this == &other) return *this;
  stop_and_join();
  stop_ = std::move(other.stop_);
  thread_ = std::move(other.thread_);
  return *this;
}

void Thread::stop_and_join() {
  if (!thread_) return;
  stop_.request_stop();
  thread_->join();
  thread_.reset();
}

Error cannot_start_thread(const std::system_error& refusal) {
  return Error(ErrorCode::system_error, refusal.what()).with_context("cannot start a thread");
}

}  // namespace weir::client
