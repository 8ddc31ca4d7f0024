#include "client/src/connection/connection.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include <fmt/core.h>

#include "client/src/machine/moves.hpp"
#include "protocol/src/wire/header.hpp"

namespace weir::client {
namespace {

// Until the handshake has ended, the peer may be anything.
constexpr std::size_t max_handshake_frame = 1 << 20;

// Small requests share a write, up to about this size.
constexpr std::size_t write_size = 256 << 10;

protocol::ParseLimit response_limit(const ClientConfig& config) {
  return {static_cast<std::size_t>(config.receive_message_max_bytes), "receive.message.max.bytes"};
}

}  // namespace

Connection::Connection(ConnectionContext& context, Endpoint endpoint)
    : context_(context),
      endpoint_(std::move(endpoint)),
      backoff_(context.config.reconnect_backoff,
               std::max(context.config.reconnect_backoff, context.config.reconnect_backoff_max)) {}

void Connection::enqueue(const Route& route, std::unique_ptr<Call> call, Time now) {
  if (!has_calls()) last_progress_ = now;
  const protocol::Versions known = call->versions();
  queued_.push_back({.call = std::move(call),
                     .node = route.node,
                     .versions = {std::max(known.min, route.versions.min), std::min(known.max, route.versions.max)},
                     .timeout = route.timeout.value_or(context_.config.request_timeout),
                     .expects_response = route.expects_response,
                     .lease = route.lease});
}

Result<void> Connection::poll(Time now) {
  if (state_ == State::closed && (queued_.empty() || !backoff_.ready(now))) return {};
  if (const auto& cluster = context_.config.cluster_identity) {
    if (auto strayed = cluster->failure()) return *strayed;
  }
  if (state_ == State::closed) open(now);
  Result<void> result;
  if (state_ == State::connecting) result = await_socket();
  if (result && state_ != State::connecting) result = receive(now);
  if (result && state_ != State::connecting) result = send(now);
  if (result) result = check_timeouts(now);
  if (result) return {};
  return explain(result.error());
}

Time Connection::next_deadline() const {
  if (state_ == State::closed) return queued_.empty() ? never : backoff_.ready_at();
  if (state_ != State::ready) {
    const Login* login = session_->handshake.login();
    return std::min(session_->setup_deadline, login ? login->next_deadline() : never);
  }
  if (!has_calls()) return after(last_progress_, context_.config.connections_max_idle);
  const bool is_draining = session_->is_draining && !in_flight_.empty();
  // With nothing left to write, only throttling and the login hold calls back.
  Time deadline = !queued_.empty() && output_.empty() && !is_draining ? throttled_until_ : never;
  for (const Request& request : in_flight_) deadline = std::min(deadline, request.deadline);
  return deadline;
}

bool Connection::is_held_by_login() const {
  const Login* login = session_ ? session_->handshake.login() : nullptr;
  return login != nullptr && (login->failure() || login->awaits_mechanism());
}

void Connection::close(const Error& error, Time now) {
  if (state_ == State::ready) {
    for (Request& request : in_flight_) fail(request, error, true);
  } else {
    ++failed_setups_;
  }
  for (Request& request : queued_) fail(request, error, false);
  in_flight_.clear();
  queued_.clear();
  if (state_ != State::closed) drop_socket();
  backoff_.failed(now);
}

void Connection::open(Time now) {
  const ClientConfig& config = context_.config;
  const SocketOptions options{config.send_buffer_bytes, config.receive_buffer_bytes, failed_setups_};
  const auto& [tls, sasl] = context_.security;
  session_ = std::make_unique<Session>(sasl ? std::make_unique<Login>(*sasl, context_.worker, endpoint_.host) : nullptr,
                                       config.cluster_identity.get(), queued_.front().node);
  session_->socket = context_.transport.connect(endpoint_, options, context_.on_ready);
  if (tls) session_->is_tls_current = tls->renew(context_.worker);
  session_->setup_deadline = after(now, config.socket_connection_setup_timeout);
  move_to(State::connecting);
}

void Connection::drop_socket() {
  session_.reset();
  output_ = {};
  written_ = 0;
  throttled_until_ = {};
  move_to(State::closed);
}

Result<void> Connection::await_socket() {
  if (auto& is_current = session_->is_tls_current; is_current && *is_current) {
    is_current.reset();
    session_->socket = context_.security.tls->wrap(std::move(session_->socket), endpoint_.host, context_.on_ready);
  }
  const auto connected = session_->socket->is_connected();
  if (!connected) return connected.error();
  if (*connected && !session_->is_tls_current) move_to(State::handshaking);
  return {};
}

Result<void> Connection::receive(Time now) {
  const protocol::ParseLimit limit = response_limit(context_.config);
  while (true) {
    const auto next = std::ranges::find_if(in_flight_, &Request::expects_response);
    const bool is_ready = state_ == State::ready;
    FrameReader::Expected expected{.max_size = is_ready ? limit.bytes : max_handshake_frame, .is_kafka = is_ready};
    if (next != in_flight_.end()) expected.correlation_id = next->correlation_id;

    auto frame = session_->reader.next(*session_->socket, expected, context_.buffers);
    if (!frame && frame.error().code() == ErrorCode::message_too_large) {
      // Asking again would bring the same answer, so this request fails for good. The others may be repeated.
      const Error error(ErrorCode::malformed_response, fmt::format("{} ({})", frame.error().cause(), limit.key));
      fail(*next, error.with_context(fmt::format("{} at {}", to_string(next->call->api_key()), to_string(endpoint_))),
           true);
      in_flight_.erase(next);
      return error;
    }
    if (!frame) return frame.error();
    if (!*frame) return {};
    Request request = std::move(*next);
    in_flight_.erase(next);
    if (auto accepted = accept(std::move(request), std::move(*frame), now); !accepted) return accepted;
  }
}

Result<void> Connection::accept(Request request, protocol::SharedBuffer frame, Time now) {
  Call& call = *request.call;
  const auto header = protocol::read_response_header(frame->view(), call.api_key(), call.is_flexible(request.version));
  const Result<Millis> throttle =
      header ? call.accept(header->body, request.version, response_limit(context_.config)) : header.error();
  if (!throttle) {
    if (state_ == State::ready) fail(request, throttle.error().with_context(to_string(endpoint_)), true);
    return throttle.error();
  }

  if (*throttle > Millis(0)) {
    // The broker does not read this connection meanwhile, so the requests behind this one are not late.
    throttled_until_ = std::max(throttled_until_, after(now, *throttle));
    for (Request& behind : in_flight_) behind.deadline = after(behind.deadline, *throttle);
  }

  if (state_ != State::ready) {
    if (context_.security.tls) context_.security.tls->note_success();
    call.complete({}, now);
    return advance_handshake(now);
  }
  context_.outcomes.push_back(
      {std::move(request.call),
       {request.node, request.version, true, std::move(frame), session_->handshake.features()}});
  context_.has_been_served = true;
  last_progress_ = now;
  ++answers_;
  return {};
}

Result<void> Connection::advance_handshake(Time now) {
  Handshake& handshake = session_->handshake;
  if (auto step = handshake.next_step(now)) {
    Request request{.call = std::move(step->call), .version = step->version};
    if (auto encoded = encode(request); !encoded) return encoded;
    in_flight_.push_back(std::move(request));
  }
  if (handshake.failure()) return *handshake.failure();
  if (!handshake.is_done()) return {};
  backoff_.reset();
  move_to(State::ready);
  last_progress_ = now;
  ++answers_;
  return {};
}

// If the login must be renewed, this starts that as soon as nothing is in flight.
bool Connection::login_allows_request(Time now) {
  Login* login = session_->handshake.login();
  if (login == nullptr) return true;
  // A broker reads a request only once it has answered the one before, which for a Fetch or a JoinGroup may be after
  // the session's end. Produce is answered soon, and needs its pipeline.
  const auto may_outlast_session = [&](const Request& ahead) {
    return ahead.deadline > login->safe_until() && ahead.call->api_key() != protocol::ApiKey::produce;
  };
  const bool allows = !login->must_renew(now) && std::ranges::none_of(in_flight_, may_outlast_session);
  session_->is_draining = !allows && !in_flight_.empty();
  if (!allows && in_flight_.empty()) {
    session_->setup_deadline = after(now, context_.config.socket_connection_setup_timeout);
    move_to(State::handshaking);
  }
  return allows;
}

Result<void> Connection::send(Time now) {
  while (true) {
    if (output_.empty() && state_ == State::ready && !is_throttled(now)) encode_queued(now);
    if (state_ == State::handshaking) {
      if (auto advanced = advance_handshake(now); !advanced) return advanced;
      if (state_ == State::ready) continue;
    }
    if (output_.empty()) return {};
    if (std::ranges::any_of(in_flight_, [](const Request& each) { return each.lease && !each.lease->is_held(); })) {
      return Error(ErrorCode::network_error, "the group session ran out before a request was written");
    }
    const auto count = session_->socket->write(output_.view().substr(written_));
    if (!count) return count.error();
    written_ += *count;
    if (written_ < output_.size()) return {};
    output_.clear();
    written_ = 0;
    finish_unanswered(now);
  }
}

void Connection::encode_queued(Time now) {
  for (; !queued_.empty() && output_.size() < write_size && login_allows_request(now); queued_.pop_front()) {
    Request& request = queued_.front();
    const auto version = session_->handshake.negotiate(request.call->api_key(), request.versions);
    if (!version) {
      fail(request, version.error().with_context(to_string(endpoint_)), false);
      continue;
    }
    request.version = *version;
    request.deadline = after(now, request.timeout);
    if (const auto encoded = encode(request)) {
      in_flight_.push_back(std::move(request));
    } else {
      fail(request, encoded.error(), false);
    }
  }
}

Result<void> Connection::encode(Request& request) {
  const Call& call = *request.call;
  request.correlation_id = next_correlation_id_;
  next_correlation_id_ =
      next_correlation_id_ == std::numeric_limits<std::int32_t>::max() ? 0 : next_correlation_id_ + 1;
  const auto start = protocol::begin_request({.api_key = call.api_key(),
                                              .api_version = request.version,
                                              .flexible = call.is_flexible(request.version),
                                              .correlation_id = request.correlation_id,
                                              .client_id = context_.config.client_id},
                                             output_);
  if (!start) return start.error();
  if (auto body = call.encode(request.version, output_); !body) {
    output_.resize(*start);
    return body;
  }
  return protocol::end_request(*start, output_);
}

// Requests that get no response succeed once they are written.
void Connection::finish_unanswered(Time now) {
  for (auto request = in_flight_.begin(); request != in_flight_.end();) {
    if (request->expects_response) {
      ++request;
      continue;
    }
    context_.outcomes.push_back(
        {std::move(request->call), {request->node, request->version, true, nullptr, session_->handshake.features()}});
    request = in_flight_.erase(request);
    last_progress_ = now;
  }
}

Result<void> Connection::check_timeouts(Time now) {
  if (now < next_deadline()) return {};
  if (state_ != State::ready) {
    const Login* login = session_->handshake.login();
    const char* problem = state_ == State::connecting ? "no answer" : "it accepts connections but did not answer";
    if (session_->is_tls_current) {
      // The worker may still be in an earlier login.
      problem = login ? "the token callback or SASL mechanism did not return, or the TLS files were not read,"
                      : "the TLS files were not read";
    }
    if (login && login->awaits_mechanism()) problem = "the token callback or SASL mechanism did not return";
    return Error(ErrorCode::request_timed_out,
                 fmt::format("{} within {} ms (socket.connection.setup.timeout.ms)", problem,
                             context_.config.socket_connection_setup_timeout.count()));
  }
  if (!has_calls()) {
    drop_socket();
    return {};
  }
  const Request& late = *std::ranges::min_element(in_flight_, {}, &Request::deadline);
  return Error(ErrorCode::request_timed_out,
               fmt::format("no answer to {} within {} ms", to_string(late.call->api_key()), late.timeout.count()));
}

Error Connection::explain(const Error& error) const {
  const char* doing = state_ == State::ready ? "lost the connection to" : "cannot connect to";
  Error placed = error.with_context(fmt::format("{} {}", doing, to_string(endpoint_)));
  // A SASL listener lists its versions to anyone, and hangs up on whatever comes next.
  const bool may_need_login = error.code() == ErrorCode::network_error && state_ == State::ready &&
                              !in_flight_.empty() && !context_.has_been_served && !context_.security.sasl;
  if (!may_need_login) return placed;
  return Error(
             ErrorCode::sasl_authentication_failed,
             placed.cause() + "; it hung up on the first request, so the listener may require SASL (security.protocol)")
      .with_recovery(Recovery::retry);
}

void Connection::fail(Request& request, const Error& error, bool was_sent) {
  context_.outcomes.push_back({std::move(request.call),
                               {request.node, request.version, was_sent},
                               request.node == no_node ? error : error.with_broker(request.node)});
}

void Connection::move_to(State next) {
  using enum State;
  static constexpr Moves<State> moves{
      {closed, {connecting}},
      {connecting, {handshaking, closed}},
      {handshaking, {ready, closed}},
      {ready, {handshaking, closed}},
  };
  moves.make(state_, next, "a connection makes only legal moves");
}

}  // namespace weir::client
