#include "consumer/src/mailbox.hpp"

namespace weir::consumer {

void Mailbox::post(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    tasks_.push_back(std::move(task));
    has_tasks_ = true;
  }
  arrived_.notify();
}

void Mailbox::deliver() {
  if (!has_tasks_) return;
  delivering_.clear();
  {
    const std::scoped_lock lock(mutex_);
    delivering_.swap(tasks_);
    has_tasks_ = false;
  }
  for (const auto& task : delivering_) task();
  delivering_.clear();
}

void Mailbox::wait(client::Time deadline, const std::stop_token& stop, bool heeds_wakeup) {
  std::unique_lock lock(mutex_);
  arrived_.wait(lock, deadline, stop, [&] { return has_tasks_ || (heeds_wakeup && has_wakeup_); });
}

void Mailbox::wake_up() {
  const std::scoped_lock lock(mutex_);
  has_wakeup_ = true;
  wakeup_.request_stop();
  arrived_.notify();
}

bool Mailbox::take_wakeup() {
  if (!has_wakeup_) return false;
  const std::scoped_lock lock(mutex_);
  has_wakeup_ = false;
  wakeup_ = {};
  return true;
}

std::stop_token Mailbox::wakeup_token() {
  const std::scoped_lock lock(mutex_);
  return wakeup_.get_token();
}

}  // namespace weir::consumer
