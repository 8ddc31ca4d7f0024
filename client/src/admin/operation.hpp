#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/client_config.hpp>
#include <weir/wait.hpp>

#include "client/src/admin/blocking_client.hpp"
#include "client/src/admin/refusal.hpp"
#include "client/src/host/host.hpp"
#include "client/src/machine/backoff.hpp"
#include "client/src/metadata/cluster.hpp"

namespace weir::client {

/// One call to an Admin, on the caller's thread: its deadline, its retries and its ways to reach brokers.
/// An operation is written as a single attempt, in straight-line code, and handed to `retry`.
class Operation {
 public:
  /// `purpose` completes "cannot ...", as in "create topic orders".
  Operation(BlockingClient& client, const ClientConfig& config, const Wait& wait, std::string purpose);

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
  Result<void> await_all_brokers(const std::function<Result<bool>(const Route&)>& shows_change);

  /// Brings the deadline forward, if it is more than `limit` away.
  void hurry(Millis limit) { deadline_ = std::min(deadline_, after(host().now(), limit)); }

  const ClientConfig& config() const { return config_; }

  /// How long a broker may work on a request before it has to answer.
  std::int32_t broker_timeout_ms() const;

 private:
  template <class Request>
  Reply<Request> exchange(Route route, Request request) {
    if (is_over()) return {why_over()};
    auto reply = client_.exchange(std::move(route), std::move(request), deadline_, stop_);
    if (!reply) return {why_over()};
    return std::move(*reply);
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
  bool is_over() const { return stop_.stop_requested() || host().now() >= deadline_; }
  Error why_over() const;

  BlockingClient& client_;
  const ClientConfig& config_;
  std::string purpose_;
  Millis timeout_;
  Time deadline_;
  std::stop_token stop_;
  Backoff backoff_;
  std::optional<Error> last_failure_;
  bool is_in_doubt_ = false;
};

/// The way to a broker for a request that may take seconds, and so must not hold up other threads' questions.
Route slow_route(NodeId node, const Broker& broker);

/// The topic in a broker's answer to `look_up`, or why it is not there.
Result<const TopicDescription*> require_topic(const Cluster& cluster, const std::string& name);

}  // namespace weir::client
