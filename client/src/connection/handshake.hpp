#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "client/src/machine/call.hpp"
#include "client/src/metadata/cluster_identity.hpp"
#include "client/src/security/login.hpp"

namespace weir::protocol {
struct ApiVersionsResponse;
}  // namespace weir::protocol

namespace weir::client {

/// The requests that open a connection, one at a time, and what they reveal about the broker. It is done again once
/// the login has been renewed.
class Handshake {
 public:
  struct Step {
    std::unique_ptr<Call> call;
    protocol::Version version = 0;
  };

  /// `login` is null without SASL. If `cluster` is given and has an id, the broker must show that it belongs there,
  /// and where it can, that it is `node`.
  Handshake(std::unique_ptr<Login> login, detail::ClusterIdentity* cluster, NodeId node);
  Handshake(const Handshake&) = delete;
  Handshake& operator=(const Handshake&) = delete;

  /// The request to send now, if any. Completing it advances the handshake, which must still exist then.
  std::optional<Step> next_step(Time now);

  bool is_done() const { return is_logged_in() && proof_ == Proof::given; }
  const std::optional<Error>& failure() const { return failure_ || !login_ ? failure_ : login_->failure(); }
  /// Null without SASL.
  Login* login() const { return login_.get(); }

  /// The highest of `wanted` that the broker supports. Requires that it has listed its versions.
  Result<protocol::Version> negotiate(protocol::ApiKey key, protocol::Versions wanted) const;
  const std::shared_ptr<const Features>& features() const { return features_; }

 private:
  enum class State { versions_due, awaiting_versions, done, failed };
  /// Of the cluster that the broker belongs to.
  enum class Proof { due, awaited, given };

  bool is_logged_in() const { return state_ == State::done && (!login_ || login_->is_done()); }
  void handle(const protocol::ApiVersionsResponse& response);
  std::optional<Step> ask_for_cluster_id();
  std::optional<Step> negotiated(std::unique_ptr<Call> call, const char* purpose);
  void fail(Error error);
  void move_to(State next);

  std::unique_ptr<Login> login_;
  detail::ClusterIdentity* cluster_;
  std::optional<std::string> cluster_id_;
  NodeId node_;
  Proof proof_;
  State state_ = State::versions_due;
  protocol::Version api_versions_version_;
  std::map<protocol::ApiKey, protocol::Versions> supported_;
  std::shared_ptr<const Features> features_;
  std::optional<Error> failure_;
};

}  // namespace weir::client
