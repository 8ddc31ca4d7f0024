#include "client/src/loop/event_loop.hpp"

#include <algorithm>

#include "protocol/src/invariant.hpp"

namespace weir::client {

void EventLoop::add(Member& member) {
  const auto paused = pause();
  members_.push_back(&member);
}

void EventLoop::remove(Member& member) {
  const auto paused = pause();
  std::erase(members_, &member);
  member.leave();
}

void EventLoop::notify(Member& member) {
  if (!member.ready_.exchange(true) && asleep_.exchange(false)) transport_->wake();
}

void EventLoop::step(Time limit) {
  {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return pauses_wanted_ == 0; });
    stepper_ = this_thread_id();
  }
  const auto end_step = [](EventLoop* loop) {
    const std::scoped_lock lock(loop->mutex_);
    loop->stepper_ = nullptr;
    loop->changed_.notify();
  };
  const std::unique_ptr<EventLoop, decltype(end_step)> even_on_a_throw(this, end_step);
  run_turns(limit);
}

void EventLoop::run_turns(Time limit) {
  // Set before the flags are read: either this thread sees a notification, or the notifier sees it asleep.
  asleep_ = true;
  for (const Member* member : members_) limit = std::min(limit, member->ready_ ? Time{} : member->deadline_);
  transport_->wait(limit);
  asleep_ = false;

  for (Member* member : members_) {
    const Time now = transport_->now();
    if (member->ready_.exchange(false) || member->deadline_ <= now) member->deadline_ = member->take_turn(now);
  }
}

// No step runs while the returned lock is held.
std::unique_lock<std::mutex> EventLoop::pause() {
  std::unique_lock lock(mutex_);
  invariant(stepper_ != this_thread_id(), "a client is opened or destroyed on its own network thread");
  if (stepper_ == nullptr) return lock;
  ++pauses_wanted_;
  interrupt();
  changed_.wait(lock, [&] { return stepper_ == nullptr; });
  --pauses_wanted_;
  changed_.notify();
  return lock;
}

}  // namespace weir::client
