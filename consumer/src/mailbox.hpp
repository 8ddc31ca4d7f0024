#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

#include "client/src/host/condition.hpp"

namespace weir::consumer {

/// The one way from the network and heartbeat threads to the application's thread. A message is a task that records
/// what happened. It runs inside any blocking call, so it must not call the application's code.
class Mailbox {
 public:
  /// Thread-safe.
  void post(std::function<void()> task);

  /// Turns `receiver` into a function for another thread, which has it run on the application's.
  template <class Message>
  std::function<void(Message)> relay(std::function<void(Message)> receiver) {
    return [this, receiver = std::move(receiver)](Message message) {
      post([receiver, message = std::move(message)]() mutable { receiver(std::move(message)); });
    };
  }

  /// Runs the tasks that have arrived. Takes no lock if there are none.
  void deliver();

  /// Returns when there are tasks, on a stop, at `deadline` or, if it is heeded, on a wake-up.
  void wait(client::Time deadline, const std::stop_token& stop, bool heeds_wakeup);

  /// Thread-safe. Stays pending until `take_wakeup()`.
  void wake_up();
  bool take_wakeup();
  /// Stopped by the next wake-up, for a call that blocks elsewhere.
  std::stop_token wakeup_token();

 private:
  std::mutex mutex_;
  client::Condition arrived_;
  std::vector<std::function<void()>> tasks_;
  std::stop_source wakeup_;
  std::atomic<bool> has_tasks_{false};
  std::atomic<bool> has_wakeup_{false};

  std::vector<std::function<void()>> delivering_;
};

}  // namespace weir::consumer
