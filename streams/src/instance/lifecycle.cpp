#include "streams/src/instance/lifecycle.hpp"

#include <algorithm>

#include "protocol/src/invariant.hpp"
#include "streams/src/base/failure.hpp"

namespace weir::streams {

Lifecycle::Lifecycle(std::int32_t stream_threads, Listener listener, client::Logger log)
    : listener_(std::move(listener)), log_(std::move(log)) {
  for (std::int32_t index = 1; index <= stream_threads; ++index) thread_states_[index] = ThreadState::created;
}

State Lifecycle::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

bool Lifecycle::all_threads_run() const {
  const std::lock_guard lock(mutex_);
  return state_ == State::running && threads_are_running();
}

bool Lifecycle::start(std::int32_t threads) {
  std::unique_lock lock(mutex_);
  if (state_ != State::created) return false;
  live_threads_ = threads;
  move_to(State::rebalancing);
  notify(lock);
  return true;
}

void Lifecycle::on_thread_state(std::int32_t index, ThreadState state) {
  std::unique_lock lock(mutex_);
  thread_states_.at(index) = state;
  if (state_ == State::running &&
      (state == ThreadState::partitions_revoked || state == ThreadState::partitions_assigned)) {
    move_to(State::rebalancing);
  }
  run_if_all_do();
  notify(lock);
}

bool Lifecycle::add_stream_thread(std::int32_t index) {
  std::unique_lock lock(mutex_);
  if (state_ != State::running && state_ != State::rebalancing) return false;
  ++live_threads_;
  thread_states_[index] = ThreadState::created;
  if (state_ == State::running) move_to(State::rebalancing);
  notify(lock);
  return true;
}

void Lifecycle::forget_stream_thread(std::int32_t index) {
  std::unique_lock lock(mutex_);
  thread_states_.erase(index);
  run_if_all_do();
  notify(lock);
}

void Lifecycle::set_global_stores_loaded(bool loaded) {
  std::unique_lock lock(mutex_);
  global_stores_loaded_ = loaded;
  if (!loaded && state_ == State::running) move_to(State::rebalancing);
  run_if_all_do();
  notify(lock);
}

void Lifecycle::on_thread_ended() {
  std::unique_lock lock(mutex_);
  if (--live_threads_ == 0) move_to(state_ == State::pending_shutdown ? State::not_running : State::error);
  notify(lock);
}

void Lifecycle::begin_close() {
  std::unique_lock lock(mutex_);
  if (!may_move(state_, State::pending_shutdown)) return;
  move_to(State::pending_shutdown);
  if (live_threads_ == 0) move_to(State::not_running);
  notify(lock);
}

bool Lifecycle::await_end(client::Time deadline, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  return changed_.wait(lock, deadline, stop,
                       [&] { return (state_ == State::not_running || state_ == State::error) && !notifier_; });
}

bool Lifecycle::in_listener() const {
  const std::lock_guard lock(mutex_);
  return notifier_ == client::this_thread_id();
}

bool Lifecycle::threads_are_running() const {
  const auto runs = [](const auto& entry) { return entry.second == ThreadState::running; };
  return global_stores_loaded_ && std::ranges::all_of(thread_states_, runs);
}

void Lifecycle::run_if_all_do() {
  if (state_ == State::rebalancing && threads_are_running()) move_to(State::running);
}

void Lifecycle::move_to(State state) {
  invariant(may_move(state_, state), "an instance makes only legal moves");
  unheard_.emplace_back(state_, state);
  state_ = state;
}

void Lifecycle::notify(std::unique_lock<std::mutex>& lock) {
  if (notifier_) return;
  notifier_ = client::this_thread_id();
  while (!unheard_.empty()) {
    const auto [from, to] = unheard_.front();
    unheard_.pop_front();
    lock.unlock();
    log_.info("instance moves from {} to {}", to_string(from), to_string(to));
    try {
      if (listener_) listener_(from, to);
    } catch (...) {
      log_.error("the state listener failed: {}", current_error().message());
    }
    lock.lock();
  }
  notifier_ = nullptr;
  changed_.notify();
}

}  // namespace weir::streams
