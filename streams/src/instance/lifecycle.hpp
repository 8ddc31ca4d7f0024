#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <utility>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "client/src/logger.hpp"
#include "client/src/time.hpp"
#include "streams/src/base/states.hpp"

namespace weir::streams {

/// An instance's state, as it follows from what its threads do. Thread-safe. The listener is called without a lock,
/// by whichever caller finds it idle, so it hears the transitions in order and may call back.
class Lifecycle {
 public:
  using Listener = std::function<void(State, State)>;

  Lifecycle(std::int32_t stream_threads, Listener listener, client::Logger log);

  State state() const;
  /// Unlike RUNNING, this does not hold while a thread is being replaced.
  bool all_threads_run() const;

  /// Returns false unless the state is CREATED. `on_thread_ended` must then be called `threads` times.
  bool start(std::int32_t threads);
  /// `index` counts from 1.
  void on_thread_state(std::int32_t index, ThreadState state);
  /// Returns false unless the instance is running or rebalancing. `on_thread_ended` must then be called once more.
  bool add_stream_thread(std::int32_t index);
  /// The instance no longer waits for this thread to run.
  void forget_stream_thread(std::int32_t index);
  /// The instance does not turn RUNNING while they are not.
  void set_global_stores_loaded(bool loaded);
  void on_thread_ended();
  void begin_close();

  /// Waits until the instance has been started or closed, and all its threads have ended. Returns whether they have.
  bool await_end(client::Time deadline, const std::stop_token& stop);

  /// Whether the caller is inside the listener.
  bool in_listener() const;

 private:
  bool threads_are_running() const;
  void run_if_all_do();
  void move_to(State state);
  void notify(std::unique_lock<std::mutex>& lock);

  Listener listener_;
  client::Logger log_;

  mutable std::mutex mutex_;
  client::Condition changed_;
  State state_ = State::created;
  std::map<std::int32_t, ThreadState> thread_states_;
  std::int32_t live_threads_ = 0;
  bool global_stores_loaded_ = true;
  std::deque<std::pair<State, State>> unheard_;
  client::ThreadId notifier_ = nullptr;
};

}  // namespace weir::streams
