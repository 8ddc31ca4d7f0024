#include "client/src/connection/connection_pool.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>
#include <tuple>

#include <fmt/core.h>

namespace weir::client {
namespace {

// A broker that takes longer over a quick question may be hung, and is not given further ones.
constexpr std::chrono::seconds patience{1};

constexpr std::chrono::seconds warning_interval{30};

constexpr Millis benefit_of_doubt{2'000};

}  // namespace

ConnectionPool::ConnectionPool(ConnectionContext context, std::vector<Endpoint> bootstrap, Logger logger)
    : context_(std::move(context)),
      bootstrap_(std::move(bootstrap)),
      logger_(std::move(logger)),
      rotation_(context_.transport.now().time_since_epoch() % std::chrono::seconds(1) / std::chrono::microseconds(1)) {}

void ConnectionPool::use_brokers(const std::map<NodeId, Broker>& brokers, Time now) {
  if (brokers == brokers_) return;
  brokers_ = brokers;
  if (brokers_.empty()) close_all(Error(ErrorCode::network_error, "returning to the bootstrap servers"), now);

  std::erase_if(peers_, [&](const auto& entry) {
    const auto is_listed = [&](const Broker& broker) { return broker.endpoint == entry.first; };
    const auto is_in_use = [](const Connection& connection) {
      return connection.has_calls() || connection.state() != Connection::State::closed;
    };
    return std::ranges::none_of(std::views::values(brokers_), is_listed) &&
           std::ranges::none_of(std::views::values(entry.second.lanes), is_in_use);
  });
  publish_failure();
}

void ConnectionPool::submit(Route route, std::unique_ptr<Call> call, Time now) {
  if (route.endpoint) {
    note_address(route, now);
  } else if (route.node == no_node) {
    route = choose_any(std::move(route), now);
  } else if (const auto broker = brokers_.find(route.node); broker != brokers_.end()) {
    route.endpoint = broker->second.endpoint;
    note_address(route, now);
  } else {
    const Error unknown(ErrorCode::network_error, "the cluster's metadata has no address for the broker");
    context_.outcomes.push_back({std::move(call), {.node = route.node}, unknown.with_broker(route.node)});
    return;
  }
  Connection& connection =
      peers_[*route.endpoint].lanes.try_emplace(route.lane, context_, *route.endpoint).first->second;
  connection.enqueue(route, std::move(call), now);
}

// Requests that still wait at a node's old address are failed, so that newer ones do not overtake them.
void ConnectionPool::note_address(const Route& route, Time now) {
  if (route.node == no_node) return;
  Endpoint& known = addresses_.try_emplace({route.node, route.lane}, *route.endpoint).first->second;
  if (known == *route.endpoint) return;
  const Error moved(ErrorCode::network_error, fmt::format("broker {} has moved from {} to {}", route.node,
                                                          to_string(known), to_string(*route.endpoint)));
  logger_.info("{}", moved.cause());
  if (const auto peer = peers_.find(known); peer != peers_.end()) {
    if (const auto old = peer->second.lanes.find(route.lane); old != peer->second.lanes.end()) {
      old->second.close(moved, now);
    }
  }
  known = *route.endpoint;
}

ConnectionPool::Fitness ConnectionPool::fitness(const Endpoint& endpoint, Lane lane, Time now) const {
  const auto peer = peers_.find(endpoint);
  if (peer == peers_.end()) return Fitness::unconnected;
  if (peer->second.failure) return Fitness::failed;
  const auto found = peer->second.lanes.find(lane);
  if (found == peer->second.lanes.end()) return Fitness::unconnected;
  const Connection& connection = found->second;
  if (connection.stalled_for(now) > patience || connection.is_throttled(now)) return Fitness::stalled;
  if (connection.has_calls()) return Fitness::busy;
  return connection.state() == Connection::State::ready ? Fitness::idle : Fitness::unconnected;
}

Route ConnectionPool::choose_any(Route route, Time now) const {
  std::optional<std::tuple<Fitness, Time, std::size_t>> best;
  const auto consider = [&](NodeId node, const Endpoint& endpoint, std::size_t place) {
    const Fitness fit = fitness(endpoint, route.lane, now);
    // Failed peers take turns.
    const std::tuple rank{fit, fit == Fitness::failed ? peers_.at(endpoint).failed_at : Time{}, place};
    if (best && rank >= *best) return;
    best = rank;
    route.node = node;
    route.endpoint = endpoint;
  };

  std::size_t place = rotation_;
  for (const auto& [node, broker] : brokers_) {
    consider(node, broker.endpoint, bootstrap_.size() + place++ % brokers_.size());
  }
  if (best && std::get<Fitness>(*best) != Fitness::failed) return route;
  // An address that is both is tried as a bootstrap server, since it may have become another node's.
  for (const Endpoint& server : bootstrap_) consider(no_node, server, place++ % bootstrap_.size());
  return route;
}

void ConnectionPool::poll(Time now) {
  for (auto& [endpoint, peer] : peers_) {
    for (auto& [lane, connection] : peer.lanes) {
      const std::uint64_t answers = connection.answers();
      const Result<void> polled = connection.poll(now);
      if (peer.failure && connection.answers() != answers) {
        logger_.info("{} answers again", to_string(endpoint));
        peer.failure.reset();
        peer.refused_since = never;
        publish_failure();
      }
      if (polled) continue;
      has_broken_data_connection_ |= lane == Lane::data;
      const Error& error = polled.error();
      const bool is_stranger = error.code() == ErrorCode::inconsistent_cluster_id;
      handle_failure(peer, connection, is_stranger ? judge_stranger(endpoint, error) : judge(peer, error, now), now);
    }
  }
}

// A broker's old address may have been handed to another cluster, and then it is merely unreachable. Only the bootstrap
// servers say which cluster the application is meant to use.
Error ConnectionPool::judge_stranger(const Endpoint& endpoint, const Error& error) const {
  detail::ClusterIdentity& cluster = *context_.config.cluster_identity;
  if (std::ranges::count(bootstrap_, endpoint) > 0) cluster.fail(error);
  return cluster.failure().value_or(Error(ErrorCode::network_error, error.cause()));
}

// Where TLS has worked, a refusal most likely means that a renewal has reached only one side so far.
Error ConnectionPool::judge_refused_tls(Peer& peer, const Error& error, Time now) const {
  const auto& tls = context_.security.tls;
  if (!tls || !tls->has_worked()) return error;
  // A refusal long ago, with no attempt since, was about another renewal.
  if (peer.refused_since == never || now - peer.refused_at > renewal_grace) peer.refused_since = now;
  peer.refused_at = now;
  return now - peer.refused_since < renewal_grace ? Error(ErrorCode::network_error, error.cause()) : error;
}

// A listener that expects another security protocol may just hang up, and so does a broker that restarts. It is taken
// for the former if it keeps doing so, and no broker has ever served this client.
Error ConnectionPool::judge(Peer& peer, const Error& error, Time now) const {
  const bool is_suspicion =
      error.recovery() == Recovery::retry &&
      (error.code() == ErrorCode::tls_failed || error.code() == ErrorCode::sasl_authentication_failed);
  peer.suspected_since = is_suspicion ? std::min(peer.suspected_since, now) : never;
  if (!is_suspicion) return error.code() == ErrorCode::tls_failed ? judge_refused_tls(peer, error, now) : error;
  const auto& tls = context_.security.tls;
  const bool is_proven =
      context_.has_been_served || (error.code() == ErrorCode::tls_failed && tls && tls->has_worked());
  if (!is_proven && now >= after(peer.suspected_since, benefit_of_doubt)) {
    return error.with_recovery(Recovery::fatal);
  }
  return {ErrorCode::network_error, error.cause()};
}

void ConnectionPool::handle_failure(Peer& peer, Connection& connection, const Error& error, Time now) {
  // Brokers close connections that they find idle.
  const bool is_routine = !connection.has_calls() && error.code() == ErrorCode::network_error;
  if (!is_routine) {
    peer.failure = error;
    peer.failed_at = now;
    publish_failure();
  }
  if (is_routine || now < peer.next_warning) {
    logger_.debug("{}", error.cause());
  } else {
    logger_.warn("{}", error.cause());
    peer.next_warning = now + warning_interval;
  }

  const bool may_pass = error.code() == ErrorCode::malformed_response &&
                        (connection.state() == Connection::State::ready || has_other_hope());
  connection.close(may_pass ? Error(ErrorCode::network_error, error.cause()) : error, now);
}

// A peer that is not Kafka is fatal only once every bootstrap server has turned out to be one.
bool ConnectionPool::has_other_hope() const {
  return !brokers_.empty() || !addresses_.empty() || std::ranges::any_of(bootstrap_, [&](const Endpoint& server) {
    const auto peer = peers_.find(server);
    return peer == peers_.end() || !peer->second.failure ||
           peer->second.failure->code() != ErrorCode::malformed_response;
  });
}

Time ConnectionPool::next_deadline() const {
  Time deadline = context_.outcomes.empty() ? never : Time{};
  for (const auto& [endpoint, peer] : peers_) {
    for (const auto& [lane, connection] : peer.lanes) deadline = std::min(deadline, connection.next_deadline());
  }
  return deadline;
}

void ConnectionPool::close_all(const Error& error, Time now) {
  for (auto& [endpoint, peer] : peers_) {
    for (auto& [lane, connection] : peer.lanes) connection.close(error, now);
  }
}

void ConnectionPool::publish_failure() {
  const Peer* latest = nullptr;
  for (const auto& [endpoint, peer] : peers_) {
    if (peer.failure && (!latest || peer.failed_at > latest->failed_at)) latest = &peer;
  }
  const std::scoped_lock lock(failure_mutex_);
  last_failure_ = latest ? latest->failure : std::nullopt;
}

std::optional<Error> ConnectionPool::last_failure() const {
  const std::scoped_lock lock(failure_mutex_);
  return last_failure_;
}

}  // namespace weir::client
