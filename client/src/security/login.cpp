#include "client/src/security/login.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "client/src/machine/moves.hpp"
#include "client/src/security/mechanisms.hpp"
#include "client/src/user_code.hpp"
#include "protocol/src/messages/sasl.hpp"

namespace weir::client {
namespace {

using protocol::SaslAuthenticateRequest;
using protocol::SaslHandshakeRequest;

// A broker refuses renewals that come closer together.
constexpr Millis renewal_spacing{1'000};

// How long a first message that was prepared ahead may lie unused. Its token, ticket or signature expires.
constexpr Millis shelf_life{1'000};

/// How long before a session's end requests stop: a tenth of it, and for a short one enough for a slow network.
Millis safety_margin(Millis lifetime) { return std::max(lifetime / 10, std::min(lifetime / 5 * 2, Millis(2'000))); }

}  // namespace

/// What the worker touches. It has all of it from being given a job until `has_response` is set.
struct Login::Conversation {
  std::unique_ptr<SaslMechanism> mechanism;
  Result<std::optional<std::string>> response = std::nullopt;
  std::atomic<bool> has_response = false;

  void respond(const SaslMechanismFactory& factory, const std::string& host, const std::string& challenge,
               const std::stop_token& stop) {
    try {
      if (!mechanism) mechanism = factory(host);
      response = mechanism ? mechanism->respond(challenge, stop)
                           : Error(ErrorCode::callback_failed, "the factory returned no mechanism");
    } catch (...) {
      const Error thrown = current_error();
      response = thrown.code() == ErrorCode::callback_failed ? thrown_by("the application's code") : thrown;
    }
    has_response = true;
  }
};

Login::Login(const Sasl& sasl, Worker& worker, std::string host)
    : sasl_(sasl), worker_(worker), host_(std::move(host)) {}

std::unique_ptr<Call> Login::next_call(Time now) {
  if (state_ == State::idle) prepare();
  take_response(now);
  if (now > std::exchange(stale_at_, never) && state_ == State::handshake_due) prepare();
  const auto on_reply = [this](const auto& reply, Time) { handle(*reply.response); };
  if (state_ == State::handshake_due && now >= not_before_) {
    move_to(State::awaiting_handshake);
    return std::make_unique<TypedCall<SaslHandshakeRequest>>(SaslHandshakeRequest{sasl_.name}, on_reply);
  }
  if (state_ != State::message_due) return nullptr;
  move_to(State::awaiting_challenge);
  last_sent_at_ = now;
  return std::make_unique<TypedCall<SaslAuthenticateRequest>>(SaslAuthenticateRequest{std::move(message_)}, on_reply);
}

Time Login::next_deadline() const { return state_ == State::handshake_due ? not_before_ : never; }

bool Login::must_renew(Time now) {
  if (now < renew_at_) return false;
  if (state_ == State::done) {
    is_renewal_ = true;
    stale_at_ = after(now, shelf_life);
    prepare();
  }
  take_response(now);
  if (state_ == State::preparing) stale_at_ = after(now, shelf_life);
  return state_ != State::preparing || now >= safe_until_;
}

// The first message comes before the handshake, so that a slow token callback holds up no request.
void Login::prepare() {
  conversation_ = std::make_shared<Conversation>();
  move_to(State::preparing);
  ask_mechanism({});
}

void Login::ask_mechanism(std::string challenge) {
  const auto posted = worker_.post([weak = std::weak_ptr(conversation_), &factory = sasl_.factory, host = host_,
                                    challenge = std::move(challenge)](const std::stop_token& stop) {
    if (const auto conversation = weak.lock()) conversation->respond(factory, host, challenge, stop);
  });
  if (!posted) fail(posted.error());
}

void Login::take_response(Time now) {
  if (!awaits_mechanism() || !conversation_->has_response.exchange(false)) return;
  auto& response = conversation_->response;
  if (!response) return fail(response.error());
  if (!*response && state_ == State::responding) return finish(now);
  if (!*response) return fail({ErrorCode::callback_failed, "the mechanism has no first message"});
  message_ = std::move(**response);
  move_to(state_ == State::preparing ? State::handshake_due : State::message_due);
}

void Login::handle(const protocol::SaslHandshakeResponse& response) {
  switch (response.error_code) {
    case ErrorCode::none:
      return move_to(State::message_due);
    case ErrorCode::unsupported_sasl_mechanism:
      return fail({response.error_code, fmt::format("the mechanism is not enabled on this listener, which offers {}",
                                                    fmt::join(response.mechanisms, ", "))});
    case ErrorCode::illegal_sasl_state:
      if (is_renewal_) return fail({ErrorCode::network_error, "the broker does not renew the session"});
      return fail({response.error_code, "this listener does not use SASL (security.protocol)"});
    default:
      return fail({response.error_code, "the broker refused the handshake"});
  }
}

void Login::handle(const protocol::SaslAuthenticateResponse& response) {
  if (response.error_code != ErrorCode::none) {
    std::string message = response.error_message.value_or("");
    if (message.empty()) message = "the broker refused the credentials";
    const auto* const knowing = dynamic_cast<const ExplainingMechanism*>(conversation_->mechanism.get());
    return fail({response.error_code, knowing != nullptr ? knowing->explain_refusal(message) : message});
  }
  lifetime_ = Millis(response.session_lifetime_ms);
  move_to(State::responding);
  ask_mechanism(response.auth_bytes);
}

void Login::finish(Time now) {
  conversation_.reset();
  if (is_renewal_) not_before_ = after(now, renewal_spacing);
  renew_at_ = safe_until_ = never;
  if (lifetime_ > Millis(0)) {
    // The session began no sooner than the last message left. However short it is, the waiting requests get a turn.
    const Millis usable = lifetime_ - safety_margin(lifetime_);
    safe_until_ = std::max(after(last_sent_at_, usable), after(now, Millis(1)));
    renew_at_ = std::max(after(last_sent_at_, usable - lifetime_ / 20), after(now, Millis(1)));
  }
  move_to(State::done);
}

void Login::fail(const Error& error) {
  const Error cause = error.recovery() == Recovery::retry ? Error(ErrorCode::network_error, error.cause()) : error;
  failure_ = cause.with_context(fmt::format("the {}SASL {} login failed", is_renewal_ ? "renewed " : "", sasl_.name));
  move_to(State::failed);
}

void Login::move_to(State next) {
  using enum State;
  static constexpr Moves<State> moves{
      {idle, {preparing, failed}},
      {preparing, {handshake_due, failed}},
      {handshake_due, {preparing, awaiting_handshake, failed}},
      {awaiting_handshake, {message_due, failed}},
      {message_due, {awaiting_challenge, failed}},
      {awaiting_challenge, {responding, failed}},
      {responding, {message_due, done, failed}},
      {done, {preparing, failed}},
      {failed, {failed}},
  };
  moves.make(state_, next, "a login makes only legal moves");
}

}  // namespace weir::client
