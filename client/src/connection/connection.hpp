#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include <weir/client_config.hpp>

#include "client/src/connection/frame_reader.hpp"
#include "client/src/connection/handshake.hpp"
#include "client/src/host/transport.hpp"
#include "client/src/machine/backoff.hpp"
#include "client/src/machine/call.hpp"

namespace weir::client {

/// A call that has ended, but has not been told yet.
struct Outcome {
  std::unique_ptr<Call> call;
  Exchange exchange{};
  std::optional<Error> error{};
};

/// What the connections of one client share.
struct ConnectionContext {
  const ClientConfig& config;
  const Security& security;
  Transport& transport;
  Worker& worker;
  /// Runs when a socket wants a `poll`.
  std::function<void()> on_ready;
  protocol::BufferPool buffers;
  /// Connections run no handlers, and so are never re-entered. They leave ended calls here, in order.
  std::vector<Outcome> outcomes{};
  /// Whether any broker has ever answered a call, which proves the security settings right.
  bool has_been_served = false;
};

/// One pipeline of requests to one address. It opens a socket whenever it has calls and its backoff allows.
class Connection {
 public:
  /// A ready connection returns to `handshaking` to renew its login.
  enum class State { closed, connecting, handshaking, ready };

  Connection(ConnectionContext& context, Endpoint endpoint);

  void enqueue(const Route& route, std::unique_ptr<Call> call, Time now);

  /// Does all that the socket and the time allow. After an error, the caller must `close` the connection.
  Result<void> poll(Time now);
  Time next_deadline() const;

  /// Drops the socket and fails every call with `error`.
  void close(const Error& error, Time now);

  State state() const { return state_; }
  /// Whether the login has failed, or waits for its mechanism.
  bool is_held_by_login() const;
  bool has_calls() const { return !queued_.empty() || !in_flight_.empty(); }
  /// How long calls have waited without any answer.
  Duration stalled_for(Time now) const { return has_calls() ? now - last_progress_ : Duration{}; }
  bool is_throttled(Time now) const { return now < throttled_until_; }
  /// Rises with each completed handshake and each response.
  std::uint64_t answers() const { return answers_; }

 private:
  struct Request {
    std::unique_ptr<Call> call;
    NodeId node = no_node;
    protocol::Versions versions{};
    Millis timeout{};
    bool expects_response = true;
    std::shared_ptr<const detail::Lease> lease{};
    // Set when it is written.
    protocol::Version version = 0;
    std::int32_t correlation_id = 0;
    Time deadline = never;
  };

  /// What lasts as long as one socket.
  struct Session {
    Session(std::unique_ptr<Login> login, detail::ClusterIdentity* cluster, NodeId node)
        : handshake(std::move(login), cluster, node) {}

    std::unique_ptr<Socket> socket;
    /// Until TLS wraps the socket: whether renewed certificates have been looked for.
    std::shared_ptr<const std::atomic<bool>> is_tls_current;
    Time setup_deadline = never;
    Handshake handshake;
    FrameReader reader;
    /// The queued calls wait for those in flight to end, because of the login.
    bool is_draining = false;
  };

  void open(Time now);
  void drop_socket();
  Result<void> await_socket();
  Result<void> receive(Time now);
  Result<void> accept(Request request, protocol::SharedBuffer frame, Time now);
  Result<void> send(Time now);
  Result<void> advance_handshake(Time now);
  bool login_allows_request(Time now);
  void encode_queued(Time now);
  Result<void> encode(Request& request);
  void finish_unanswered(Time now);
  Result<void> check_timeouts(Time now);
  Error explain(const Error& error) const;
  void fail(Request& request, const Error& error, bool was_sent);
  void move_to(State next);

  ConnectionContext& context_;
  Endpoint endpoint_;
  State state_ = State::closed;
  std::unique_ptr<Session> session_;
  Backoff backoff_;
  std::size_t failed_setups_ = 0;

  std::deque<Request> queued_;
  /// Holds only the handshake's request until the connection is ready.
  std::deque<Request> in_flight_;
  protocol::Buffer output_;
  std::size_t written_ = 0;
  std::int32_t next_correlation_id_ = 0;

  Time throttled_until_{};
  Time last_progress_{};
  std::uint64_t answers_ = 0;
};

}  // namespace weir::client
