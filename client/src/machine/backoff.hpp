#pragma once

#include <cstdint>

#include <weir/client_config.hpp>
#include <weir/error_code.hpp>

#include "client/src/time.hpp"

namespace weir::client {

/// When something that keeps failing may be tried next: after a delay that doubles up to a cap, give or take a fifth.
class Backoff {
 public:
  Backoff(Millis initial, Millis max) : initial_(initial), max_(max) {}
  /// From `retry.backoff.ms` up to `retry.backoff.max.ms`.
  explicit Backoff(const ClientConfig& config) : Backoff(config.retry_backoff, config.retry_backoff_max) {}

  /// The jitter is drawn from `now`: it differs between real clients, and repeats exactly in virtual time.
  void failed(Time now);
  /// The same, except for `concurrent_transactions`. That answer is routine when one transaction closely follows
  /// another, and lasts only until the markers are written, so its delay grows from a millisecond to the initial one.
  void failed(ErrorCode code, Time now);
  void reset() { *this = Backoff(initial_, max_); }

  bool ready(Time now) const { return now >= ready_at_; }
  /// In the past if nothing has failed.
  Time ready_at() const { return ready_at_; }
  std::int32_t failures() const { return failures_; }

 private:
  Millis initial_;
  Millis max_;
  std::int32_t failures_ = 0;
  std::int32_t brief_failures_ = 0;
  Time ready_at_{};
};

}  // namespace weir::client
