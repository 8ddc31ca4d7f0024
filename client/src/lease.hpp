#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "client/src/host/host.hpp"

namespace weir::detail {

/// For how long a group member can be sure that its partitions are its own. It runs out by the clock alone, so a
/// process that wakes from a pause knows before any of its threads has heard from a broker. Thread-safe.
class Lease {
 public:
  enum class State {
    held,
    lapsed,  ///< The group may have dropped the member. If it has not, the lease will be held again.
    ended,   ///< The member has no partitions until it joins again.
  };

  explicit Lease(std::function<client::Time()> clock = [] { return client::host().boot_time(); })
      : clock_(std::move(clock)) {}

  client::Time now() const { return clock_(); }

  /// `expiry` is by `now()`.
  void hold_until(client::Time expiry) { expiry_ = expiry; }
  void end() { expiry_ = client::Time::min(); }

  State state() const {
    const client::Time expiry = expiry_;
    if (expiry == client::Time::min()) return State::ended;
    return now() < expiry ? State::held : State::lapsed;
  }
  bool is_held() const { return state() == State::held; }

 private:
  std::function<client::Time()> clock_;
  std::atomic<client::Time> expiry_ = client::Time::min();
};

}  // namespace weir::detail
