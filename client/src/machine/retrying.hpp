#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include <weir/error.hpp>

#include "client/src/machine/backoff.hpp"

namespace weir::client {

/// Something that is tried until a deadline, and remembers why it has not succeeded yet.
class Retrying {
 public:
  Retrying(Time deadline, Backoff backoff) : deadline_(deadline), backoff_(backoff) {}

  Time deadline() const { return deadline_; }
  Time next_attempt() const { return backoff_.ready_at(); }
  std::int32_t failures() const { return backoff_.failures(); }
  const std::optional<Error>& obstacle() const { return obstacle_; }

  void failed(Error cause, Time now) {
    backoff_.failed(now);
    obstacle_ = std::move(cause);
  }

  /// Notes what keeps an attempt from being made.
  void blocked(Error cause) { obstacle_ = std::move(cause); }

  /// The error for the deadline. `what` reads like "committing offsets".
  Error timeout(std::string_view what) const;

 private:
  Time deadline_;
  Backoff backoff_;
  std::optional<Error> obstacle_;
};

}  // namespace weir::client
