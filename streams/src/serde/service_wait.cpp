#include "streams/src/serde/service_wait.hpp"

#include <bit>
#include <utility>

#include "client/src/host/condition.hpp"

namespace weir::streams {
namespace {

thread_local const ServiceWait* wait_of_this_thread = nullptr;

}  // namespace

ServiceWait::ServiceWait(const client::Logger& log, std::stop_token stop, std::stop_token abort)
    : log_(log), stop_(std::move(stop)), abort_(std::move(abort)) {
  wait_of_this_thread = this;
}

ServiceWait::~ServiceWait() { wait_of_this_thread = nullptr; }

const ServiceWait* ServiceWait::of_this_thread() { return wait_of_this_thread; }

bool ServiceWait::pause(const Error& error, client::Backoff& backoff) const {
  backoff.failed(client::host().now());
  constexpr unsigned rarest_warning = 32;
  if (const auto failures = static_cast<unsigned>(backoff.failures());
      std::has_single_bit(failures) || failures % rarest_warning == 0) {
    log_.warn("processing waits for a service that a serde needs: {}", error.message());
  }
  client::pause_until(backoff.ready_at(), stop_);
  return !stop_.stop_requested();
}

}  // namespace weir::streams
