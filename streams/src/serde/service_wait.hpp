#pragma once

#include <stop_token>

#include <weir/error.hpp>

#include "client/src/logger.hpp"
#include "client/src/machine/backoff.hpp"

namespace weir::streams {

/// Whether something that a serde relies on has failed, rather than the record. No handler may skip that.
inline bool is_service_failure(const Error& error) {
  return error.code() == ErrorCode::service_unavailable || error.code() == ErrorCode::service_refused;
}

/// While it lives, the serdes that its thread calls wait out the outage of a service.
class ServiceWait {
 public:
  /// `stop` ends the call that is waiting. A last commit may still make new ones, once each, and `abort` ends those.
  ServiceWait(const client::Logger& log, std::stop_token stop, std::stop_token abort);
  ServiceWait(const ServiceWait&) = delete;
  ServiceWait& operator=(const ServiceWait&) = delete;
  ~ServiceWait();

  /// Null if the calling thread has none.
  static const ServiceWait* of_this_thread();

  const std::stop_token& stop() const { return stop_; }
  const std::stop_token& abort() const { return abort_; }

  /// Pauses after one more failure of a call, and returns whether to repeat it.
  bool pause(const Error& error, client::Backoff& backoff) const;

 private:
  const client::Logger& log_;
  std::stop_token stop_;
  std::stop_token abort_;
};

}  // namespace weir::streams
