#include "logins/src/kerberos/tickets.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <utility>

#include <fmt/core.h>

#include "client/src/host/condition.hpp"
#include "client/src/host/thread.hpp"
#include "client/src/machine/backoff.hpp"
#include "client/src/security/security.hpp"
#include "logins/src/kerberos/kdc.hpp"

namespace weir::logins::kerberos {
namespace {

using namespace std::chrono_literals;
using client::Millis;
using client::never;
using client::Time;

// However short tickets are, or however often they are doubted, a KDC is not asked for one more often.
constexpr Millis renewal_spacing = 1s;
// A broker that no login has needed for this long has probably gone.
constexpr std::chrono::days max_idle{7};

/// Tickets also age while the machine is suspended.
Time ticket_time() { return client::host().boot_time(); }

}  // namespace

/// What is known of one broker's ticket.
struct Service {
  bool has_ticket(Time now) const { return ticket && ticket->is_usable(now); }

  Time due(Time now) const {
    if (is_wanted) return backoff.ready_at();
    return has_ticket(now) ? std::max(renew_at, backoff.ready_at()) : never;
  }

  SharedTicket ticket;
  Time fetched_at{};
  Time renew_at{};
  Time used_at{};
  /// A login has found no ticket since the last attempt.
  bool is_wanted = false;
  std::uint64_t attempts = 0;
  /// Of the last attempt.
  std::optional<Error> failure;
  client::Backoff backoff{250ms, 10s};
  /// Since when logins have failed.
  Time failing_since = never;
};

class Tickets::Keeper : public std::enable_shared_from_this<Keeper> {
 public:
  Keeper(KerberosConfig config, Millis patience, client::Logger logger)
      : config_(std::move(config)), patience_(patience), logger_(std::move(logger)) {}

  Result<SharedTicket> get(const std::string& host, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    if (auto started = start(); !started) return started.error();
    const Time now = ticket_time();
    Service& service = services_[host];
    service.used_at = now;
    if (service.has_ticket(now)) return service.ticket;

    service.is_wanted = true;
    wake();
    // Other logins queue behind this one, so it does not wait where a failure is likely.
    const bool is_hopeful = !service.failure || (service.backoff.ready(now) && !is_outage(*service.failure));
    if (is_hopeful) {
      const std::uint64_t attempts = service.attempts;
      const Time deadline = client::after(std::min(asking_since_, client::host().now()), patience_);
      if (!changed_.wait(lock, deadline, stop, [&] { return service.attempts != attempts; })) return unanswered(stop);
      if (!service.failure) return service.ticket;
    }
    return judge(service, now);
  }

  void doubt(const std::string& host) {
    const std::scoped_lock lock(mutex_);
    const auto found = services_.find(host);
    if (found == services_.end()) return;
    found->second.renew_at = std::min(found->second.renew_at, found->second.fetched_at + renewal_spacing);
    wake();
  }

  void close() {
    {
      // The application's log sink may go with the client.
      const std::scoped_lock lock(logger_mutex_);
      logger_ = {};
    }
    std::unique_lock lock(mutex_);
    thread_.request_stop();
    if (asking_since_ != never) thread_.detach();
    lock.unlock();
    thread_.stop_and_join();
  }

 private:
  /// Once the realm has been found, not finding it is an outage of DNS.
  bool is_outage(const Error& error) const {
    return error.recovery() == Recovery::retry || (has_worked_ && error.code() == ErrorCode::invalid_config);
  }

  Error judge(Service& service, Time now) const {
    const Error& error = *service.failure;
    if (is_outage(error)) {
      service.failing_since = never;
      return {ErrorCode::service_unavailable, error.cause()};
    }
    service.failing_since = std::min(service.failing_since, now);
    const bool may_pass = has_worked_ && now - service.failing_since < client::renewal_grace;
    return refusal(error.cause()).with_recovery(may_pass ? Recovery::retry : Recovery::fatal);
  }

  Error unanswered(const std::stop_token& stop) const {
    if (stop.stop_requested()) return {ErrorCode::cancelled, "a stop was requested"};
    return {ErrorCode::service_unavailable,
            fmt::format("the KDC is unreachable: no answer within {} ms; check the realm's kdc in krb5.conf, and the "
                        "network",
                        patience_.count())};
  }

  void wake() {
    has_news_ = true;
    changed_.notify();
  }

  Result<void> start() {
    if (thread_) return {};
    try {
      thread_ = client::Thread({"weir-kerberos"}, [self = shared_from_this()](const auto& stop) { self->run(stop); });
      return {};
    } catch (const std::system_error& failure) {
      return client::cannot_start_thread(failure);
    }
  }

  void run(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      const Time now = ticket_time();
      std::erase_if(services_, [&](const auto& each) { return now - each.second.used_at > max_idle; });
      const auto next = std::ranges::min_element(services_, {}, [&](const auto& each) { return each.second.due(now); });
      const Time due = next != services_.end() ? next->second.due(now) : never;
      if (due <= now) {
        refresh(next->first, next->second, lock, stop);
        continue;
      }
      has_news_ = false;
      changed_.wait(lock, due == never ? never : client::host().now() + (due - now), stop, [&] { return has_news_; });
    }
  }

  void refresh(const std::string& host, Service& service, std::unique_lock<std::mutex>& lock,
               const std::stop_token& stop) {
    asking_since_ = client::host().now();
    lock.unlock();
    const Result<SharedTicket> fetched = fetch(host, stop);
    lock.lock();
    asking_since_ = never;

    const Time now = ticket_time();
    ++service.attempts;
    service.is_wanted = false;
    if (fetched) {
      const Ticket& ticket = **fetched;
      service.ticket = *fetched;
      service.fetched_at = now;
      service.renew_at = std::max(ticket.renew_at, now + renewal_spacing);
      service.failure.reset();
      service.failing_since = never;
      service.backoff.reset();
      has_worked_ = true;
    } else {
      service.failure = fetched.error();
      service.backoff.failed(now);
    }
    changed_.notify();

    // Without a ticket, it is the login that reports the failure.
    const bool is_news = !fetched && service.has_ticket(now) && service.backoff.failures() == 1;
    lock.unlock();
    if (is_news) warn(host, fetched.error());
    lock.lock();
  }

  Result<SharedTicket> fetch(const std::string& host, const std::stop_token& stop) {
    const Time now = ticket_time();
    if (!granting_ || now >= granting_->renew_at || !granting_->is_usable(now)) {
      auto renewed = get_granting_ticket(config_, granting_);
      if (renewed) {
        granting_ = std::move(*renewed);
        has_warned_of_granting_ = false;
      } else if (!granting_ || !granting_->is_usable(now) || renewed.error().recovery() == Recovery::retry) {
        return renewed;
      } else if (!std::exchange(has_warned_of_granting_, true)) {
        warn(granting_->client, renewed.error());
      }
    }
    if (stop.stop_requested()) return unanswered(stop);
    auto ticket = get_service_ticket(config_, *granting_, host);
    // The KDC may have a new key of its own, and no longer read what it granted.
    if (!ticket && ticket.error().recovery() != Recovery::retry && !config_.keytab.empty()) granting_.reset();
    return ticket;
  }

  void warn(const std::string& subject, const Error& error) {
    const std::scoped_lock lock(logger_mutex_);
    logger_.warn("cannot renew the Kerberos ticket for {}, which stays in use until it expires: {}", subject,
                 error.cause());
  }

  const KerberosConfig config_;
  const Millis patience_;
  // Only the thread touches these two.
  SharedTicket granting_;
  bool has_warned_of_granting_ = false;

  std::mutex logger_mutex_;
  client::Logger logger_;

  std::mutex mutex_;
  client::Condition changed_;
  std::map<std::string, Service> services_;
  bool has_news_ = false;
  bool has_worked_ = false;
  /// By the host's `now()`. It is `never` unless the thread is in a call that may ask a KDC.
  Time asking_since_ = never;
  client::Thread thread_;
};

Tickets::Tickets(KerberosConfig config, Millis patience, client::Logger logger)
    : keeper_(std::make_shared<Keeper>(std::move(config), patience, std::move(logger))) {}

Tickets::~Tickets() { keeper_->close(); }

Result<SharedTicket> Tickets::get(const std::string& host, const std::stop_token& stop) {
  return keeper_->get(host, stop);
}

void Tickets::doubt(const std::string& host) { keeper_->doubt(host); }

}  // namespace weir::logins::kerberos
