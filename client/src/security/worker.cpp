#include "client/src/security/worker.hpp"

#include <system_error>
#include <utility>

namespace weir::client {

Result<void> ThreadWorker::post(Job job) {
  const std::scoped_lock lock(mutex_);
  if (!is_running_) {
    try {
      // This joins the previous thread, which has nothing left to do but return.
      thread_ = Thread({"weir-login"}, [this](const std::stop_token& stop) { run(stop); });
    } catch (const std::system_error& refusal) {
      return cannot_start_thread(refusal);
    }
    is_running_ = true;
  }
  jobs_.push_back(std::move(job));
  return {};
}

void ThreadWorker::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!jobs_.empty() && !stop.stop_requested()) {
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job(stop);
    on_done_();
    lock.lock();
  }
  is_running_ = false;
}

}  // namespace weir::client
