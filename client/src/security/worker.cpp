#include "client/src/security/worker.hpp"

#include <system_error>
#include <utility>

namespace weir::client {

Result<void> ThreadWorker::post(Job job) {
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
    if (std::exchange(is_running_, true)) return {};
  }
  try {
    // This joins the previous thread, which has nothing left to do but return.
    thread_ = Thread({"weir-login"}, [this](const std::stop_token& stop) { run(stop); });
    return {};
  } catch (const std::system_error& refusal) {
    // No other thread is left to see these.
    jobs_.clear();
    is_running_ = false;
    return cannot_start_thread(refusal);
  }
}

ThreadWorker::Job ThreadWorker::take(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  is_running_ = !jobs_.empty() && !stop.stop_requested();
  if (!is_running_) return nullptr;
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  return job;
}

// A job is also destroyed without the lock, since it may own the application's SASL mechanism.
void ThreadWorker::run(const std::stop_token& stop) {
  while (const Job job = take(stop)) {
    job(stop);
    on_done_();
  }
}

}  // namespace weir::client
