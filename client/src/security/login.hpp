#pragma once

#include <memory>
#include <optional>
#include <string>

#include "client/src/machine/call.hpp"
#include "client/src/security/security.hpp"
#include "client/src/security/worker.hpp"

namespace weir::protocol {
struct SaslAuthenticateResponse;
struct SaslHandshakeResponse;
}  // namespace weir::protocol

namespace weir::client {

/// The SASL logins of one connection: the first, and those that renew its session. The mechanism runs on a worker.
///
/// A broker closes a connection on which it reads a request after the session's end, unless that request starts a new
/// login. So an idle connection, or one whose request the broker holds, needs none until it has more to send.
class Login {
 public:
  /// `sasl` and `worker` must outlive it.
  Login(const Sasl& sasl, Worker& worker, std::string host);
  Login(const Login&) = delete;
  Login& operator=(const Login&) = delete;

  /// The request to send now, if any, on a connection that has no other in flight. Completing it advances the login,
  /// which must still exist then.
  std::unique_ptr<Call> next_call(Time now);
  /// When `next_call` has a request even if nothing happens.
  Time next_deadline() const;

  bool is_done() const { return state_ == State::done; }
  bool awaits_mechanism() const { return state_ == State::preparing || state_ == State::responding; }
  const std::optional<Error>& failure() const { return failure_; }

  /// For a connection with requests to send. Near the session's end it has the next login prepared, while requests
  /// still flow. Returns true once they must wait for that login.
  bool must_renew(Time now);
  /// A request that the broker reads later than this may be too late.
  Time safe_until() const { return safe_until_; }

 private:
  enum class State {
    idle,
    preparing,
    handshake_due,
    awaiting_handshake,
    responding,
    message_due,
    awaiting_challenge,
    done,
    failed
  };
  struct Conversation;

  void prepare();
  void ask_mechanism(std::string challenge);
  void take_response(Time now);
  void handle(const protocol::SaslHandshakeResponse& response);
  void handle(const protocol::SaslAuthenticateResponse& response);
  void finish(Time now);
  void fail(const Error& error);
  void move_to(State next);

  const Sasl& sasl_;
  Worker& worker_;
  std::string host_;
  State state_ = State::idle;
  std::shared_ptr<Conversation> conversation_;
  std::string message_;
  std::optional<Error> failure_;

  Time last_sent_at_{};
  Millis lifetime_{};
  bool is_renewal_ = false;
  Time not_before_{};
  Time renew_at_ = never;
  Time safe_until_ = never;
  /// After this, the message that `must_renew` has had prepared is made anew.
  Time stale_at_ = never;
};

}  // namespace weir::client
