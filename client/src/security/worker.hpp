#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>

#include <weir/result.hpp>

#include "client/src/host/thread.hpp"

namespace weir::client {

/// Takes work that may block off a loop's thread.
class Worker {
 public:
  /// Must not throw.
  using Job = std::function<void(const std::stop_token&)>;

  virtual ~Worker() = default;

  /// Runs jobs one at a time, and gives the loop a turn after each.
  virtual Result<void> post(Job job) = 0;
};

/// It has a thread only while it has jobs. Only the loop and the jobs themselves may post.
class ThreadWorker final : public Worker {
 public:
  /// `on_done` runs on that thread.
  explicit ThreadWorker(std::function<void()> on_done) : on_done_(std::move(on_done)) {}

  Result<void> post(Job job) override;

 private:
  /// Null when there is none, after which the thread must end.
  Job take(const std::stop_token& stop);
  void run(const std::stop_token& stop);

  std::function<void()> on_done_;
  std::mutex mutex_;
  std::deque<Job> jobs_;
  bool is_running_ = false;
  /// Last, so that destruction first asks the running job to stop and waits for it.
  Thread thread_;
};

}  // namespace weir::client
