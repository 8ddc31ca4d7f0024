#pragma once

#include <deque>
#include <mutex>
#include <stop_token>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"

namespace weir::streams {

/// The thread that writes an instance's logs to disk. Thread-safe.
class Saver {
 public:
  class Work {
   public:
    virtual void run() noexcept = 0;

   protected:
    ~Work() = default;
  };

  /// Throws `std::system_error` if there is no thread to be had.
  Saver();

  /// Has the work run once more. It must be withdrawn before it is destroyed.
  void submit(Work& work);
  /// Returns once the thread is not running the work, and is not going to.
  void withdraw(Work& work);

 private:
  void serve(const std::stop_token& stop);

  std::mutex mutex_;
  client::Condition submitted_;
  client::Condition finished_;
  std::deque<Work*> waiting_;
  Work* running_ = nullptr;
  client::Thread thread_;
};

}  // namespace weir::streams
