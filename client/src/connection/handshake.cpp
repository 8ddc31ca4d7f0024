#include "client/src/connection/handshake.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "client/src/machine/moves.hpp"
#include "protocol/src/messages/api_versions.hpp"
#include "protocol/src/messages/metadata.hpp"

namespace weir::client {

using protocol::ApiKey;
using protocol::ApiVersionsRequest;
using protocol::MetadataRequest;
using protocol::Version;
using protocol::Versions;

Handshake::Handshake(std::unique_ptr<Login> login, detail::ClusterIdentity* cluster, NodeId node)
    : login_(std::move(login)),
      cluster_(cluster),
      cluster_id_(cluster != nullptr ? cluster->id() : std::nullopt),
      node_(node),
      proof_(cluster_id_ ? Proof::due : Proof::given),
      api_versions_version_(ApiVersionsRequest::versions.max) {}

std::optional<Handshake::Step> Handshake::next_step(Time now) {
  if (proof_ == Proof::awaited) return std::nullopt;
  if (state_ == State::done && login_) {
    if (auto call = login_->next_call(now)) return negotiated(std::move(call), "cannot log in with SASL");
  }
  if (is_logged_in() && proof_ == Proof::due) return ask_for_cluster_id();
  if (state_ != State::versions_due) return std::nullopt;

  move_to(State::awaiting_versions);
  ApiVersionsRequest request{.client_software_name = "weir", .client_software_version = WEIR_VERSION};
  if (cluster_id_ && node_ != no_node) {
    request.cluster_id = cluster_id_;
    request.node_id = node_;
  }
  auto call = std::make_unique<TypedCall<ApiVersionsRequest>>(
      std::move(request), [this](const Reply<ApiVersionsRequest>& reply, Time) { handle(*reply.response); });
  return Step{std::move(call), api_versions_version_};
}

// An address may lead elsewhere each time that it is dialled, and brokers before Kafka 4.4 take anyone's requests.
std::optional<Handshake::Step> Handshake::ask_for_cluster_id() {
  proof_ = Proof::awaited;
  const auto check = [this](const Reply<MetadataRequest>& reply, Time) {
    if (const Result<void> same = cluster_->check(reply.response->cluster_id); !same) return fail(same.error());
    proof_ = Proof::given;
  };
  return negotiated(
      std::make_unique<TypedCall<MetadataRequest>>(MetadataRequest{.allow_auto_topic_creation = false}, check),
      "cannot ask for the cluster id");
}

std::optional<Handshake::Step> Handshake::negotiated(std::unique_ptr<Call> call, const char* purpose) {
  const auto version = negotiate(call->api_key(), call->versions());
  if (version) return Step{std::move(call), *version};
  fail(version.error().with_context(purpose));
  return std::nullopt;
}

void Handshake::fail(Error error) {
  failure_ = std::move(error);
  move_to(State::failed);
}

void Handshake::handle(const protocol::ApiVersionsResponse& response) {
  supported_.clear();
  for (const auto& api : response.api_keys) supported_[ApiKey{api.api_key}] = {api.min_version, api.max_version};

  if (response.error_code == ErrorCode::unsupported_version && api_versions_version_ > 0) {
    // Only ever going down, so that a broker which refuses what it lists cannot keep us asking.
    const auto listed = negotiate(ApiKey::api_versions, {0, static_cast<Version>(api_versions_version_ - 1)});
    api_versions_version_ = listed ? *listed : Version{0};
    return move_to(State::versions_due);
  }
  if (response.error_code == ErrorCode::rebootstrap_required) {
    return fail({ErrorCode::network_error, fmt::format("the address no longer leads to broker {} of cluster {}", node_,
                                                       cluster_id_.value_or(""))});
  }
  if (response.error_code != ErrorCode::none) {
    return fail({response.error_code, "the broker refused to list the protocol versions that it supports"});
  }

  auto features = std::make_shared<Features>();
  for (const auto& feature : response.finalized_features) (*features)[feature.name] = feature.max_version_level;
  features_ = std::move(features);
  move_to(State::done);
}

Result<Version> Handshake::negotiate(ApiKey key, Versions wanted) const {
  const auto found = supported_.find(key);
  if (found == supported_.end()) {
    return Error(ErrorCode::unsupported_version, fmt::format("the broker does not serve {} requests", to_string(key)));
  }
  const Versions offered = found->second;
  const Versions common{std::max(offered.min, wanted.min), std::min(offered.max, wanted.max)};
  if (!common.empty()) return common.max;
  return Error(ErrorCode::unsupported_version,
               fmt::format("the broker supports versions {} to {} of {}, but one of {} to {} is needed", offered.min,
                           offered.max, to_string(key), wanted.min, wanted.max));
}

void Handshake::move_to(State next) {
  using enum State;
  static constexpr Moves<State> moves{
      {versions_due, {awaiting_versions}},
      {awaiting_versions, {versions_due, done, failed}},
      {done, {failed}},
  };
  moves.make(state_, next, "a handshake makes only legal moves");
}

}  // namespace weir::client
