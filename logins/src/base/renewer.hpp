#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include <weir/detail/process_local.hpp>
#include <weir/result.hpp>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "client/src/logger.hpp"
#include "client/src/user_code.hpp"

namespace weir::logins {

using client::Millis;

/// A token or credentials. Both spans count from the start of the fetch.
template <class T>
struct Lease {
  T value;
  /// Until then nothing is fetched.
  Millis fresh_for;
  /// Until then it stands in if a fetch fails.
  Millis usable_for;
};

/// For something that expires after `lifetime`. Its last moments go unused: a broker that got it too late would refuse
/// it, which ends a client.
template <class T>
Lease<T> lease_for(T value, Millis lifetime, double fresh_part) {
  const Millis usable = lifetime - std::clamp(lifetime / 10, Millis(2'000), Millis(30'000));
  return {std::move(value), std::min(std::chrono::floor<Millis>(lifetime * fresh_part), usable), usable};
}

/// How long a login may wait for a fetch, so that its error names the server before the connection's own time is up.
inline Millis patience_of(const ClientConfig& config) { return config.socket_connection_setup_timeout / 5 * 4; }

/// Keeps one lease for many callers, and fetches the next when a caller finds it stale. A fetch has a thread of its
/// own, so it outlasts a caller that gives up, and a slow server still gets its answer in. Thread-safe.
template <class T>
class Renewer {
 public:
  struct Source {
    /// For messages: "a token from https://...".
    std::string name;
    /// One call runs at a time. `service_refused` counts as an outage once a fetch has worked, since a proxy in front
    /// of a server that is down may answer anything.
    std::function<Result<Lease<T>>(const std::stop_token&)> fetch;
    Millis backoff{100};
    Millis backoff_max{10'000};
  };

  explicit Renewer(Source source) : source_(std::move(source)), backoff_(source_.backoff) {}

  /// Waits until a fetch is `patience` old, and only briefly if the last lease is still usable.
  Result<T> get(Millis patience, const client::Logger& logger, const std::stop_token& stop) {
    // Joined once the lock is free.
    OwnThread finished(nullptr);
    std::unique_lock lock(mutex_);
    const client::Time now = client::host().boot_time();
    if (now < fresh_until_) return *held_;

    const std::uint64_t round = rounds_;
    if (!is_fetching_ && now >= retry_at_) {
      finished = std::move(thread_);
      if (auto started = start_fetch(); !started) return started.error();
    }
    if (now < usable_until_) {
      patience = std::min({patience, brief_wait, std::chrono::floor<Millis>(usable_until_ - now)});
    }
    const auto has_ended = [&] { return !is_fetching_ || rounds_ != round; };
    const bool is_late = !ended_.wait(lock, client::after(started_at_, patience), stop, has_ended);

    if (!is_late && !failure_) return *held_;
    if (client::host().boot_time() < usable_until_) return keep_held(lock, logger);
    if (!is_late) return *failure_;
    if (stop.stop_requested()) return Error(ErrorCode::cancelled, "a stop was requested");
    return Error(ErrorCode::service_unavailable,
                 fmt::format("cannot get {}: no answer within {} ms", source_.name, patience.count()));
  }

 private:
  using OwnThread = detail::ProcessLocal<client::Thread>;
  static constexpr Millis brief_wait{2'000};

  Result<void> start_fetch() {
    try {
      thread_ = OwnThread(std::make_unique<client::Thread>(client::ThreadOptions{"weir-renew"},
                                                           [this](const std::stop_token& stop) { fetch(stop); }));
    } catch (const std::system_error& refusal) {
      return client::cannot_start_thread(refusal);
    }
    is_fetching_ = true;
    started_at_ = client::host().now();
    return {};
  }

  Result<Lease<T>> call_source(const std::stop_token& stop) const {
    try {
      return source_.fetch(stop);
    } catch (...) {
      return client::current_error();
    }
  }

  void fetch(const std::stop_token& stop) {
    const client::Time start = client::host().boot_time();
    Result<Lease<T>> lease = call_source(stop);
    const std::scoped_lock lock(mutex_);
    if (lease) {
      held_ = std::move(lease->value);
      fresh_until_ = client::after(start, lease->fresh_for);
      usable_until_ = client::after(start, lease->usable_for);
      failure_.reset();
      backoff_ = source_.backoff;
    } else {
      const Error& error = lease.error();
      const bool is_outage = held_ && error.code() == ErrorCode::service_refused;
      failure_ = Error(is_outage ? ErrorCode::service_unavailable : error.code(),
                       fmt::format("cannot get {}: {}", source_.name, error.cause()));
      retry_at_ = client::after(client::host().boot_time(), std::min(backoff_, source_.backoff_max));
      backoff_ = std::min(backoff_ * 2, source_.backoff_max);
    }
    is_unreported_ = !lease;
    is_fetching_ = false;
    ++rounds_;
    ended_.notify();
  }

  /// The caller logs, since the client that started a fetch may be closed by now.
  T keep_held(std::unique_lock<std::mutex>& lock, const client::Logger& logger) {
    T value = *held_;
    const std::string problem = std::exchange(is_unreported_, false) ? failure_->cause() : "";
    lock.unlock();
    if (!problem.empty()) logger.warn("{}; the last one is used until it expires", problem);
    return value;
  }

  const Source source_;
  std::mutex mutex_;
  client::Condition ended_;

  std::optional<T> held_;
  // These three are boot times, so that a lease also runs out while the machine sleeps.
  client::Time fresh_until_ = client::Time::min();
  client::Time usable_until_ = client::Time::min();
  client::Time retry_at_ = client::Time::min();
  Millis backoff_;

  bool is_fetching_ = false;
  client::Time started_at_{};
  /// Counts the fetches that have ended. `failure_` is that of the last.
  std::uint64_t rounds_ = 0;
  std::optional<Error> failure_;
  bool is_unreported_ = false;
  /// Last, so that it is joined while the rest is alive.
  OwnThread thread_{nullptr};
};

}  // namespace weir::logins
