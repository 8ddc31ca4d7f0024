#include "client/src/metadata/coordinator_lookup.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "client/src/metadata/metadata_response.hpp"
#include "protocol/src/messages/find_coordinator.hpp"

namespace weir::client {
namespace {

using protocol::FindCoordinatorRequest;
using Coordinator = protocol::FindCoordinatorResponse::Coordinator;

Result<Route> read_coordinator(const Reply<FindCoordinatorRequest>& reply, const std::string& key) {
  if (!reply.response) return reply.response.error();
  const auto& response = *reply.response;
  Coordinator found{key, response.node_id, response.host, response.port, response.error_code, response.error_message};
  if (constexpr protocol::Version first_batched = 4; reply.exchange.version >= first_batched) {
    const auto entry = std::ranges::find(response.coordinators, key, &Coordinator::key);
    if (entry == response.coordinators.end()) return Error(ErrorCode::coordinator_not_available, "the answer omits it");
    found = *entry;
  }

  if (found.error_code != ErrorCode::none) {
    const std::string message = found.error_message.value_or("");
    return Error(found.error_code, message.empty() ? "the broker refused" : message);
  }
  Endpoint endpoint{std::move(found.host), found.port};
  if (found.node_id < 0 || !is_usable(endpoint)) {
    return Error(ErrorCode::coordinator_not_available, "the answer has no usable address");
  }
  return Route{.node = found.node_id, .lane = Lane::coordinator, .endpoint = std::move(endpoint)};
}

}  // namespace

void ask_for_coordinator(CoordinatorType type, const std::string& key, Outbox& outbox,
                         std::function<void(Result<Route>, Time)> done) {
  // Version 0 has no key type, and would find a group of the same name.
  const Route any_broker{.versions = protocol::since(type == CoordinatorType::group ? 0 : 1)};
  outbox.send(any_broker,
              FindCoordinatorRequest{.key = key, .key_type = static_cast<std::int8_t>(type), .coordinator_keys = {key}},
              [key, done = std::move(done)](const Reply<FindCoordinatorRequest>& reply, Time now) {
                done(read_coordinator(reply, key), now);
              });
}

CoordinatorLookup::CoordinatorLookup(CoordinatorType type, std::string key, const ClientConfig& config)
    : type_(type), key_(std::move(key)), backoff_(config) {}

std::optional<Route> CoordinatorLookup::route() {
  if (!route_) wanted_ = true;
  return route_;
}

bool CoordinatorLookup::note_failure(NodeId node, ErrorCode code, Time now) {
  using enum ErrorCode;
  if (code != not_coordinator && code != coordinator_not_available && code != network_error &&
      code != request_timed_out) {
    return false;
  }
  if (route_ && route_->node == node) {
    route_.reset();
    // Brokers may name a dead coordinator for a while. One that served for long starts the backoff afresh.
    if (constexpr std::chrono::seconds long_service{5}; now - found_at_ > long_service) backoff_.reset();
    backoff_.failed(now);
  }
  return true;
}

void CoordinatorLookup::poll(Time now, Outbox& outbox) {
  if (now < next_deadline()) return;
  in_flight_ = true;
  ask_for_coordinator(type_, key_, outbox, [this](Result<Route> found, Time at) { handle(std::move(found), at); });
}

Time CoordinatorLookup::next_deadline() const { return wanted_ && !in_flight_ ? backoff_.ready_at() : never; }

void CoordinatorLookup::handle(Result<Route> found, Time now) {
  in_flight_ = false;
  wanted_ = !found && found.error().recovery() == Recovery::retry;
  if (found) {
    route_ = std::move(*found);
    found_at_ = now;
    failure_.reset();
  } else {
    const char* kind = type_ == CoordinatorType::group ? "group" : "transactional id";
    failure_ = found.error().with_context(fmt::format("cannot find the coordinator of {} {}", kind, key_));
    backoff_.failed(now);
  }
}

}  // namespace weir::client
