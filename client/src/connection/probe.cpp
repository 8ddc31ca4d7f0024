#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>

#include <fmt/core.h>

#include <weir/probe.hpp>

#include "client/src/config/validate.hpp"
#include "client/src/connection/connection.hpp"
#include "client/src/host/resolver.hpp"
#include "client/src/host/transport.hpp"
#include "client/src/network_client.hpp"
#include "protocol/src/messages/api_versions.hpp"
#include "protocol/src/messages/fetch.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "protocol/src/messages/init_producer_id.hpp"
#include "protocol/src/messages/join_group.hpp"
#include "protocol/src/messages/list_offsets.hpp"
#include "protocol/src/messages/metadata.hpp"
#include "protocol/src/messages/offset_commit.hpp"
#include "protocol/src/messages/offset_fetch.hpp"
#include "protocol/src/messages/produce.hpp"

namespace weir::client {
namespace {

using protocol::ApiVersionsRequest;
using protocol::MetadataRequest;

template <class... Requests>
Result<void> require_versions(const protocol::ApiVersionsResponse& response) {
  for (const auto& [key, wanted] :
       {std::pair<protocol::ApiKey, protocol::Versions>{Requests::api_key, Requests::versions}...}) {
    bool is_served = false;
    for (const auto& api : response.api_keys) {
      is_served |=
          protocol::ApiKey{api.api_key} == key && api.min_version <= wanted.max && api.max_version >= wanted.min;
    }
    if (is_served) continue;
    return Error(ErrorCode::unsupported_version, fmt::format("the broker serves none of the versions {} to {} of {}",
                                                             wanted.min, wanted.max, to_string(key)));
  }
  return {};
}

Result<void> check_versions(const protocol::ApiVersionsResponse& response) {
  using namespace protocol;
  return require_versions<ProduceRequest, InitProducerIdRequest, FetchRequest, ListOffsetsRequest,
                          FindCoordinatorRequest, JoinGroupRequest, OffsetCommitRequest, OffsetFetchRequest>(response);
}

/// The code says more than the state: TLS 1.3 refuses a client's certificate, and a SASL listener an anonymous client,
/// only after the handshake seems to have ended.
ProbeStep step_to_blame(const Error& error, const Connection& connection, bool uses_tls) {
  switch (error.code()) {
    case ErrorCode::tls_failed:
      return ProbeStep::tls;
    case ErrorCode::unsupported_version:
      return ProbeStep::versions;
    case ErrorCode::sasl_authentication_failed:
    case ErrorCode::unsupported_sasl_mechanism:
    case ErrorCode::illegal_sasl_state:
    case ErrorCode::callback_failed:
      return ProbeStep::login;
    default:
      break;
  }
  if (connection.is_held_by_login()) return ProbeStep::login;
  const Connection::State state = connection.state();
  if (state == Connection::State::connecting) return uses_tls ? ProbeStep::tls : ProbeStep::tcp;
  return state == Connection::State::ready ? ProbeStep::metadata : ProbeStep::versions;
}

/// Unlike a client's own view, this keeps the addresses that cannot be dialled.
ClusterDescription advertised_cluster(const protocol::MetadataResponse& response) {
  ClusterDescription cluster{.cluster_id = response.cluster_id.value_or(""), .controller = response.controller_id};
  for (const auto& broker : response.brokers) {
    cluster.brokers.push_back({broker.node_id, broker.host, broker.port, broker.rack});
  }
  std::ranges::sort(cluster.brokers, {}, &BrokerDescription::id);
  return cluster;
}

/// Drives one connection on the calling thread.
class Prober {
 public:
  Prober(const ClientConfig& config, const Security& security, Transport& transport, Endpoint endpoint,
         const Wait& wait)
      : config_(config),
        security_(security),
        transport_(transport),
        endpoint_(std::move(endpoint)),
        stop_(wait.stop()),
        deadline_(after(transport.now(), config.socket_connection_setup_timeout)) {}

  Result<BrokerProbe> run() {
    const std::stop_callback on_stop(stop_, [this] { transport_.wake(); });
    probe_.address = to_string(endpoint_);
    Result<void> outcome = look_up();
    if (outcome) outcome = dial();
    if (outcome) outcome = converse();
    if (outcome) return probe_;
    if (outcome.error().code() == ErrorCode::cancelled) return outcome.error();
    probe_.failure.emplace(BrokerProbe::Failure{step_, outcome.error()});
    return probe_;
  }

 private:
  Result<void> await(const std::function<Result<bool>()>& is_done, const Connection* connection = nullptr) {
    while (true) {
      const Result<bool> done = is_done();
      if (!done) return done.error();
      if (*done) return {};
      if (stop_.stop_requested()) return Error(ErrorCode::cancelled, "a stop was requested");
      if (transport_.now() >= deadline_) {
        return Error(ErrorCode::timed_out,
                     fmt::format("no answer within {} ms", config_.socket_connection_setup_timeout.count()));
      }
      transport_.wait(std::min(deadline_, connection != nullptr ? connection->next_deadline() : never));
    }
  }

  Result<void> look_up() {
    step_ = ProbeStep::name_lookup;
    std::mutex mutex;
    std::optional<Result<Addresses>> found;
    Resolver resolver([](const std::string& name) { return host().look_up(name); });
    resolver.resolve(endpoint_.host, [&](const Result<Addresses>& addresses) {
      const std::scoped_lock lock(mutex);
      found = addresses;
      transport_.wake();
    });
    return await([&]() -> Result<bool> {
      const std::scoped_lock lock(mutex);
      if (!found) return false;
      if (!*found) return found->error();
      probe_.ip_addresses = **found;
      return true;
    });
  }

  // On a socket of its own, because a connection does not tell a failure of TCP from one of TLS.
  Result<void> dial() {
    step_ = ProbeStep::tcp;
    const auto socket = transport_.connect(endpoint_, {}, [] {});
    return await([&] { return socket->is_connected(); });
  }

  template <class Request>
  void ask(Connection& connection, Request request, std::optional<typename Request::Response>& answer) {
    const auto keep = [&answer](Reply<Request> reply, Time) { answer = std::move(*reply.response); };
    connection.enqueue({}, std::make_unique<TypedCall<Request>>(std::move(request), keep), transport_.now());
  }

  Result<void> converse() {
    std::optional<protocol::MetadataResponse> metadata;
    std::optional<protocol::ApiVersionsResponse> versions;
    ThreadWorker worker([this] { transport_.wake(); });
    ConnectionContext context{config_, security_, transport_, worker, [] {}, protocol::BufferPool(0)};
    Connection connection(context, endpoint_);
    // Metadata goes first, since it is what a SASL listener refuses without a login.
    ask(connection, MetadataRequest{.allow_auto_topic_creation = false}, metadata);
    ask(connection, ApiVersionsRequest{.client_software_name = "weir", .client_software_version = WEIR_VERSION},
        versions);

    const auto is_answered = [&]() -> Result<bool> {
      if (auto polled = connection.poll(transport_.now()); !polled) return polled.error();
      for (Outcome& outcome : std::exchange(context.outcomes, {})) {
        if (outcome.error) return *outcome.error;
        outcome.call->complete(std::move(outcome.exchange), transport_.now());
      }
      return metadata && versions;
    };
    if (auto answered = await(is_answered, &connection); !answered) {
      step_ = step_to_blame(answered.error(), connection, security_.tls.has_value());
      return answered;
    }

    step_ = ProbeStep::versions;
    if (auto supported = check_versions(*versions); !supported) return supported;
    step_ = ProbeStep::metadata;
    if (metadata->brokers.empty()) return Error(ErrorCode::broker_not_available, "it knows of no live broker");
    probe_.cluster = advertised_cluster(*metadata);
    return {};
  }

  const ClientConfig& config_;
  const Security& security_;
  Transport& transport_;
  Endpoint endpoint_;
  std::stop_token stop_;
  Time deadline_;
  ProbeStep step_ = ProbeStep::name_lookup;
  BrokerProbe probe_;
};

}  // namespace
}  // namespace weir::client

namespace weir {

Result<BrokerProbe> probe_broker(const ClientConfig& config, const std::string& address, const Wait& wait) {
  auto endpoint = client::parse_endpoint(address);
  if (!endpoint) return endpoint.error();
  ClientConfig own = config;
  own.bootstrap_servers = {address};
  own.client_id = client::choose_client_id(config, "probe");
  if (auto valid = client::validate(own); !valid) return valid.error();
  own.socket_connection_setup_timeout = wait.timeout().value_or(config.socket_connection_setup_timeout);

  const auto security = client::Security::load(own, client::Logger(own, own.client_id));
  if (!security) return security.error();
  const auto transport = client::host().open_transport();
  if (!transport) return transport.error();
  return client::Prober(own, *security, **transport, std::move(*endpoint), wait).run();
}

}  // namespace weir
