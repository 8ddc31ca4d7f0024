#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "client/src/connection/connection.hpp"
#include "client/src/logger.hpp"
#include "client/src/metadata/cluster.hpp"

namespace weir::client {

/// One client's connections, one per address and lane, and what they have shown about each broker's health.
class ConnectionPool {
 public:
  /// What `context` refers to must outlive the pool.
  ConnectionPool(ConnectionContext context, std::vector<Endpoint> bootstrap, Logger logger);

  /// Sets the brokers that routes refer to. Without any, it drops all connections and returns to the bootstrap servers.
  void use_brokers(const std::map<NodeId, Broker>& brokers, Time now);

  void submit(Route route, std::unique_ptr<Call> call, Time now);

  /// Moves bytes and notices timeouts. It runs no reply handler.
  void poll(Time now);
  Time next_deadline() const;

  /// Swaps the calls that have ended, in order, into `empty`.
  void take_outcomes(std::vector<Outcome>& empty) { empty.swap(context_.outcomes); }

  /// Whether a data connection has broken since the last call. That is all that a broker says of a refused
  /// Produce with acks=0.
  bool take_broken_data_connection() { return std::exchange(has_broken_data_connection_, false); }

  void close_all(const Error& error, Time now);

  /// The last failure of a broker that has not answered since. Thread-safe.
  std::optional<Error> last_failure() const;

 private:
  struct Peer {
    std::map<Lane, Connection> lanes;
    /// Set until it answers again.
    std::optional<Error> failure;
    Time failed_at{};
    Time next_warning{};
    /// Since when each of its failures has looked like the wrong `security.protocol`.
    Time suspected_since = never;
    /// Since when its TLS handshakes have been refused, and when last.
    Time refused_since = never;
    Time refused_at{};
  };

  /// How good a choice for "any broker" a peer is, best first.
  enum class Fitness { idle, busy, unconnected, stalled, failed };

  Fitness fitness(const Endpoint& endpoint, Lane lane, Time now) const;
  Route choose_any(Route route, Time now) const;
  void note_address(const Route& route, Time now);
  Error judge_stranger(const Endpoint& endpoint, const Error& error) const;
  Error judge_refused_tls(Peer& peer, const Error& error, Time now) const;
  Error judge(Peer& peer, const Error& error, Time now) const;
  void handle_failure(Peer& peer, Connection& connection, const Error& error, Time now);
  bool has_other_hope() const;
  void publish_failure();

  ConnectionContext context_;
  std::vector<Endpoint> bootstrap_;
  Logger logger_;
  std::map<NodeId, Broker> brokers_;
  std::map<Endpoint, Peer> peers_;
  /// Where each node's requests last went.
  std::map<std::pair<NodeId, Lane>, Endpoint> addresses_;
  /// Breaks ties, so that clients spread over the brokers.
  std::size_t rotation_;
  bool has_broken_data_connection_ = false;

  mutable std::mutex failure_mutex_;
  std::optional<Error> last_failure_;
};

}  // namespace weir::client
