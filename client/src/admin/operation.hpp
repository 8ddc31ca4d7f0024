#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include <weir/client_config.hpp>
#include <weir/wait.hpp>

#include "client/src/admin/refusal.hpp"
#include "client/src/host/condition.hpp"
#include "client/src/host/host.hpp"
#include "client/src/machine/retrying.hpp"
#include "client/src/metadata/cluster.hpp"
#include "client/src/network_client.hpp"

namespace weir::client {

/// One call to an Admin, on the caller's thread. It is written as a single attempt, in straight-line code, and handed
/// to `retry`. Requests, coordinator lookups and retries are those of the machines: this only waits for them.
class Operation {
 public:
  /// `purpose` completes "cannot ...", as in "create topic orders".
  Operation(NetworkClient& network, const ClientConfig& config, const Wait& wait, std::string purpose);

  /// Repeats `attempt`, which returns a Result, until it succeeds, fails with `Recovery::fatal` or time is up.
  auto retry(auto&& attempt) -> decltype(attempt()) {
    while (!is_over()) {
      auto result = attempt();
      if (result) return result;
      if (result.error().recovery() == Recovery::fatal) return result.error().with_context("cannot " + purpose_);
      back_off(result.error());
    }
    return why_over();
  }

  template <class Request>
  Result<typename Request::Response> send(Route route, Request request) {
    return exchange(std::move(route), std::move(request)).response;
  }

  template <class Request>
  Result<typename Request::Response> send_to_coordinator(const std::string& group_id, protocol::Versions versions,
                                                         Request request) {
    Result<Route> route = find_coordinator(group_id);
    if (!route) return route.error();
    route->versions = versions;
    return send(std::move(*route), std::move(request));
  }

  /// Sends a request about one topic or group, and returns the one entry of the response's `entries` if that reports
  /// success. `route` may be the failure to find one.
  template <class Request, class Entry>
  Result<Entry> ask(const Result<Route>& route, Request request, std::vector<Entry> Request::Response::* entries) {
    if (!route) return route.error();
    return only_entry(send(*route, std::move(request)), entries);
  }

  /// The same for a change that Kafka refuses once it has been made. See `is_in_doubt`.
  template <class Request, class Entry>
  Result<Entry> change(const Result<Route>& route, Request request, std::vector<Entry> Request::Response::* entries) {
    if (!route) return route.error();
    const Reply<Request> reply = exchange(*route, std::move(request));
    Result<Entry> entry = only_entry(reply.response, entries);
    const bool may_have_arrived = reply.response || reply.exchange.was_sent;
    is_in_doubt_ |= !entry && may_have_arrived && entry.error().recovery() == Recovery::retry;
    return entry;
  }

  /// Whether a `change` that failed may have been made all the same, so that a later refusal is only its echo.
  bool is_in_doubt() const { return is_in_doubt_; }

  /// A cluster on ZooKeeper takes changes only at its controller. One on KRaft names any broker, which passes them on.
  Result<Route> find_controller();
  Result<Route> find_coordinator(const std::string& group_id);

  /// What one broker knows of the cluster and of these topics, or of all if there is no list. It creates none.
  Result<Cluster> look_up(Route route, const std::optional<std::vector<std::string>>& topics);

  /// Waits until `shows_change` is true of each broker. One for which it fails is passed over, unless it fails for all.
  /// It brings the deadline forward, if that is more than `limit` away.
  Result<void> await_all_brokers(const std::function<Result<bool>(const Route&)>& shows_change,
                                 Millis limit = Millis::max());

  const ClientConfig& config() const { return config_; }

  /// How long a broker may work on a request before it has to answer.
  std::int32_t broker_timeout_ms() const;

 private:
  /// Runs `start(outbox, done)` on the network's thread, and returns what `done` is given. If the deadline or a stop
  /// comes first it returns that error, and a request may still be sent.
  template <class Outcome>
  Outcome await(auto start) {
    struct Slot {
      std::mutex mutex;
      Condition filled;
      std::optional<Outcome> outcome;
    };
    if (is_over()) return {why_over()};
    const auto slot = std::make_shared<Slot>();
    const auto done = [slot](Outcome outcome, Time) {
      const std::scoped_lock filling(slot->mutex);
      slot->outcome.emplace(std::move(outcome));
      slot->filled.notify();
    };
    network_.post(
        [outbox = &network_.outbox(), start = std::move(start), done](Time) mutable { start(*outbox, done); });
    std::unique_lock lock(slot->mutex);
    if (!slot->filled.wait(lock, attempts_.deadline(), stop_, [&] { return slot->outcome.has_value(); })) {
      return {why_over()};
    }
    return std::move(*slot->outcome);
  }

  template <class Request>
  Reply<Request> exchange(Route route, Request request) {
    return await<Reply<Request>>(
        [route = std::move(route), request = std::move(request)](Outbox& outbox, const auto& done) mutable {
          outbox.send(std::move(route), std::move(request), done);
        });
  }

  template <class Response, class Entry>
  static Result<Entry> only_entry(const Result<Response>& response, std::vector<Entry> Response::* entries) {
    if (!response) return response.error();
    const std::vector<Entry>& all = (*response).*entries;
    if (all.size() != 1) return Error(ErrorCode::malformed_response, "the answer is not about what was asked");
    if (all.front().error_code != ErrorCode::none) return refusal(all.front().error_code, all.front().error_message);
    return all.front();
  }

  void back_off(const Error& error);
  bool is_over() const { return stop_.stop_requested() || host().now() >= attempts_.deadline(); }
  Error why_over() const;

  NetworkClient& network_;
  const ClientConfig& config_;
  std::string purpose_;
  Millis timeout_;
  std::stop_token stop_;
  Retrying attempts_;
  bool is_in_doubt_ = false;
};

/// The way to a broker for a request that may take seconds, and so must not hold up other threads' questions.
Route slow_route(NodeId node, const Broker& broker);

/// The topic in a broker's answer to `look_up`, or why it is not there.
Result<const TopicDescription*> require_topic(const Cluster& cluster, const std::string& name);

}  // namespace weir::client
