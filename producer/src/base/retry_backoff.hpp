#pragma once

#include <algorithm>

#include <weir/client_config.hpp>
#include <weir/error_code.hpp>

#include "client/src/machine/backoff.hpp"

namespace weir::producer {

/// `retry.backoff.ms`, except after `concurrent_transactions`. That answer is routine when one transaction closely
/// follows another, and lasts only until the markers are written, so the wait for it starts at a millisecond.
class RetryBackoff {
 public:
  explicit RetryBackoff(const ClientConfig& config)
      : usual_(config.retry_backoff, config.retry_backoff_max),
        brief_(std::min(client::Millis{1}, config.retry_backoff), config.retry_backoff) {}

  void failed(ErrorCode code, client::Time now) {
    (code == ErrorCode::concurrent_transactions ? brief_ : usual_).failed(now);
  }
  void reset() {
    usual_.reset();
    brief_.reset();
  }

  bool ready(client::Time now) const { return now >= ready_at(); }
  client::Time ready_at() const { return std::max(usual_.ready_at(), brief_.ready_at()); }

 private:
  client::Backoff usual_;
  client::Backoff brief_;
};

}  // namespace weir::producer
