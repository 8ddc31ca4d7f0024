#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "client/src/host/transport.hpp"

namespace weir::client {

/// Gives its members turns when they have work. It has no thread: whoever calls `step` is the loop's thread.
class EventLoop {
 public:
  class Member {
   public:
    virtual ~Member() = default;

    /// Does what can be done now, and returns when the next turn is due even if nothing happens.
    virtual Time take_turn(Time now) = 0;

    /// Gives up its sockets. Called on removal, while the loop stands still.
    virtual void leave() = 0;

    /// Asks for a turn from the loop's own thread.
    void mark_ready() { ready_ = true; }

   private:
    friend class EventLoop;

    std::atomic<bool> ready_ = false;
    Time deadline_ = never;
  };

  explicit EventLoop(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  /// For members, during their turn.
  Transport& transport() { return *transport_; }

  /// These two wait for the current step to end, so they may be called from anywhere but inside one.
  void add(Member& member);
  void remove(Member& member);

  /// Asks for a turn from any thread. It makes a system call only if the loop is asleep.
  void notify(Member& member);

  /// Ends the sleep of the current or the next step. May be called from any thread.
  void interrupt() { transport_->wake(); }

  /// Sleeps until a member has work, at the latest until `limit`, and gives each that has some one turn.
  void step(Time limit = never);

 private:
  std::unique_lock<std::mutex> pause();
  void run_turns(Time limit);

  std::unique_ptr<Transport> transport_;
  std::vector<Member*> members_;
  std::atomic<bool> asleep_ = false;

  std::mutex mutex_;
  Condition changed_;
  /// The thread that is inside `step`, if any.
  ThreadId stepper_ = nullptr;
  int pauses_wanted_ = 0;
};

}  // namespace weir::client
