#include "client/src/admin/operation.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "client/src/host/host.hpp"
#include "client/src/metadata/cluster_identity.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "client/src/metadata/metadata_response.hpp"

namespace weir::client {

Operation::Operation(NetworkClient& network, const ClientConfig& config, const Wait& wait, std::string purpose)
    : network_(network),
      config_(config),
      purpose_(std::move(purpose)),
      timeout_(wait.timeout().value_or(config.default_api_timeout)),
      stop_(wait.stop()),
      attempts_(after(host().now(), timeout_), Backoff(config)) {}

Result<Cluster> Operation::look_up(Route route, const std::optional<std::vector<std::string>>& topics) {
  protocol::MetadataRequest request{.allow_auto_topic_creation = false};
  if (topics) {
    for (const std::string& name : *topics) request.topics->push_back({.name = name});
  } else {
    request.topics.reset();
  }
  const auto response = send(std::move(route), std::move(request));
  if (!response) return response.error();
  // This may be the first answer that names the cluster.
  if (const auto& identity = config_.cluster_identity) {
    if (const Result<void> same = identity->check(response->cluster_id); !same) {
      identity->fail(same.error());
      return same.error();
    }
  }
  auto brokers = read_brokers(*response);
  if (!brokers) return brokers.error();

  Cluster cluster{
      .cluster_id = response->cluster_id, .controller = response->controller_id, .brokers = std::move(*brokers)};
  for (const auto& entry : response->topics) {
    if (!entry.name) continue;
    if (auto topic = read_topic(entry, cluster.brokers)) {
      cluster.topics.emplace(*entry.name, std::move(*topic));
    } else {
      cluster.topic_errors.emplace(*entry.name, topic.error().code());
    }
  }
  return cluster;
}

Result<Route> Operation::find_controller() {
  const auto cluster = look_up({}, std::vector<std::string>{});
  if (!cluster) return cluster.error();
  const auto controller = cluster->brokers.find(cluster->controller);
  if (controller == cluster->brokers.end()) return Error(ErrorCode::not_controller, "the cluster has no controller");
  return slow_route(controller->first, controller->second);
}

Result<Route> Operation::find_coordinator(const std::string& group_id) {
  return await<Result<Route>>([group_id](Outbox& outbox, const auto& done) {
    ask_for_coordinator(CoordinatorType::group, group_id, outbox, done);
  });
}

Result<void> Operation::await_all_brokers(const std::function<Result<bool>(const Route&)>& shows_change, Millis limit) {
  // Brokers mostly follow within milliseconds.
  attempts_ = Retrying(std::min(attempts_.deadline(), after(host().now(), limit)),
                       Backoff(std::min(Millis(5), config_.retry_backoff), config_.retry_backoff_max));
  const Error lagging(ErrorCode::leader_not_available, "the change was made, but has not reached every broker");
  std::set<NodeId> settled;
  return retry([&]() -> Result<void> {
    const auto cluster = look_up({}, std::vector<std::string>{});
    if (!cluster) return cluster.error();
    bool has_answer = false;
    for (const auto& [node, broker] : cluster->brokers) {
      if (settled.contains(node)) continue;
      const Result<bool> shows = shows_change({.node = node, .endpoint = broker.endpoint});
      if (shows ? !*shows : is_over()) return lagging.with_broker(node);
      has_answer |= shows.has_value();
      settled.insert(node);
    }
    if (has_answer) return {};
    settled.clear();
    return lagging;
  });
}

std::int32_t Operation::broker_timeout_ms() const {
  // Somewhat less than the client waits, so that the broker's own verdict arrives.
  const Millis left =
      std::min(std::chrono::ceil<Millis>(attempts_.deadline() - host().now()), config_.request_timeout * 9 / 10);
  return static_cast<std::int32_t>(std::clamp<Millis::rep>(left.count(), 1, std::numeric_limits<std::int32_t>::max()));
}

void Operation::back_off(const Error& error) {
  // The end of the wait is not its cause.
  if (is_over() && (error.code() == ErrorCode::timed_out || error.code() == ErrorCode::cancelled)) return;
  attempts_.failed(error, host().now());
  pause_until(std::min(attempts_.next_attempt(), attempts_.deadline()), stop_);
}

Error Operation::why_over() const {
  if (stop_.stop_requested()) return {ErrorCode::cancelled, fmt::format("cannot {}: a stop was requested", purpose_)};
  const std::optional<Error> failure = attempts_.obstacle() ? attempts_.obstacle() : network_.connection_failure();
  const std::string reason =
      failure ? failure->cause()
              : fmt::format("no answer from the cluster at {}", fmt::join(config_.bootstrap_servers, ","));
  return {ErrorCode::timed_out, fmt::format("cannot {} within {} ms: {}", purpose_, timeout_.count(), reason)};
}

Route slow_route(NodeId node, const Broker& broker) {
  return {.node = node, .lane = Lane::coordinator, .endpoint = broker.endpoint};
}

Result<const TopicDescription*> require_topic(const Cluster& cluster, const std::string& name) {
  if (const TopicDescription* topic = cluster.find_topic(name)) return topic;
  const auto error = cluster.topic_errors.find(name);
  const bool is_omitted = error == cluster.topic_errors.end();
  return refusal(is_omitted ? ErrorCode::unknown_topic_or_partition : error->second).with_topic(name);
}

}  // namespace weir::client
