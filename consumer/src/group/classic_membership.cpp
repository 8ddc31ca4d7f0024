#include "consumer/src/group/classic_membership.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "consumer/src/group/group_errors.hpp"
#include "protocol/src/invariant.hpp"

namespace weir::consumer {
namespace {

using client::after;
using client::Reply;
using client::Time;
using protocol::HeartbeatRequest;
using protocol::JoinGroupRequest;
using protocol::SyncGroupRequest;
using enum ClassicMembership::State;

// Besides these, every state but `fenced` may move to `unjoined` or `fenced`.
constexpr std::array legal_moves{
    std::pair{unjoined, joining},       std::pair{joining, assigning},     std::pair{joining, syncing},
    std::pair{assigning, syncing},      std::pair{assigning, joining},     std::pair{syncing, stable},
    std::pair{syncing, rejoin_pending}, std::pair{stable, rejoin_pending}, std::pair{stable, joining},
    std::pair{rejoin_pending, joining},
};

bool is_legal(ClassicMembership::State from, ClassicMembership::State to) {
  if (to == unjoined || to == fenced) return from != fenced;
  return std::ranges::find(legal_moves, std::pair{from, to}) != legal_moves.end();
}

constexpr const char* protocol_type = "consumer";
constexpr std::size_t max_reason_length = 255;

// The coordinator may hold a JoinGroup or SyncGroup for the whole rebalance timeout.
client::Millis rebalance_request_timeout(const ConsumerConfig& config) {
  return std::max(config.client.request_timeout, config.max_poll_interval + std::chrono::seconds(5));
}

}  // namespace

ClassicMembership::ClassicMembership(const ConsumerConfig& config, client::Logger logger,
                                     client::CoordinatorLookup& coordinator, const OffsetCommitter& committer,
                                     Application application, std::shared_ptr<detail::Lease> lease)
    : Membership(config, std::move(logger), coordinator, committer, std::move(application)),
      member_{.group_id = config.group_id, .group_instance_id = config.group_instance_id},
      backoff_(config.client),
      lease_(config, std::move(lease)) {}

void ClassicMembership::handle(GroupCommand command, Time now) {
  if (auto* next = std::get_if<Join>(&command)) return join(std::move(*next), now);
  if (auto* next = std::get_if<Sync>(&command)) return sync(std::move(*next));
  leave(std::get<Leave>(std::move(command)));
}

void ClassicMembership::join(Join join, Time now) {
  if (!is_latest_event(join.seen) || state_ == fenced) return;
  logger_.info("joining group '{}': {}", config_.group_id, join.reason);
  join_ = std::move(join);
  next_side_heartbeat_ = after(now, config_.heartbeat_interval);
  move_to(joining);
}

void ClassicMembership::sync(Sync sync) {
  if (!is_latest_event(sync.seen) || state_ != assigning) return;
  sync_ = std::move(sync);
  move_to(syncing);
}

void ClassicMembership::leave(Leave leave) {
  lease_.end();
  // The coordinator would hold the next rebalance for an id that it handed out and never heard of again.
  if (state_ == joining && in_flight_ && member_.member_id.empty() && !member_.group_instance_id) {
    leave_without_id_ = std::move(leave);
  } else {
    depart(std::move(leave));
  }
  member_.generation_id = -1;
  if (state_ != fenced) move_to(unjoined);
  notify(Left{});
}

void ClassicMembership::handle(const CommitRejected& rejection, Time /*now*/) {
  if (rejection.member != member_ || !sends_heartbeats()) return;
  if (rejection.code == ErrorCode::rebalance_in_progress) return await_rejoin();
  lose(group_error(rejection.code, config_));
}

void ClassicMembership::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  if (sends_heartbeats()) check_poll_interval(now);
  departures_.poll(now, outbox);
  keep_lease_through_join(now, outbox);
  if (!request_is_due(now)) return;

  const auto route = find_coordinator();
  if (!route) return;
  in_flight_ = true;
  if (state_ == joining) return send_join(*route, outbox);
  if (state_ == syncing) return send_sync(*route, outbox);
  send_heartbeat(*route, now, outbox);
}

void ClassicMembership::move_to(State next) {
  invariant(is_legal(state_, next), "membership makes only legal moves");
  state_ = next;
  ++epoch_;
  in_flight_ = false;
}

bool ClassicMembership::sends_heartbeats() const {
  return state_ == stable || state_ == rejoin_pending || state_ == assigning;
}

bool ClassicMembership::request_is_due(Time now) {
  if (in_flight_ || state_ == unjoined || state_ == fenced) return false;
  if (sends_heartbeats()) return alarm_.has_come(next_heartbeat_, now);
  // Commits made under the old generation must arrive before the join ends it.
  if (state_ == joining && (!has_clean_slate() || leave_without_id_)) return false;
  return alarm_.has_come(backoff_.ready_at(), now);
}

void ClassicMembership::send_join(client::Route route, client::Outbox& outbox) {
  route.timeout = rebalance_request_timeout(config_);
  outbox.send(std::move(route),
              JoinGroupRequest{.group_id = member_.group_id,
                               .session_timeout_ms = static_cast<std::int32_t>(config_.session_timeout.count()),
                               .rebalance_timeout_ms = static_cast<std::int32_t>(config_.max_poll_interval.count()),
                               .member_id = member_.member_id,
                               .group_instance_id = member_.group_instance_id,
                               .protocol_type = protocol_type,
                               .protocols = join_.protocols,
                               .reason = join_.reason.substr(0, max_reason_length)},
              [this, epoch = epoch_, asks_for_id = member_.member_id.empty()](const auto& reply, Time now) {
                if (epoch == epoch_) return handle(reply, now);
                if (!asks_for_id || !leave_without_id_) return;
                if (reply.response) member_.member_id = reply.response->member_id;
                depart(*std::exchange(leave_without_id_, std::nullopt));
              });
}

void ClassicMembership::send_sync(client::Route route, client::Outbox& outbox) {
  route.timeout = rebalance_request_timeout(config_);
  outbox.send(std::move(route),
              SyncGroupRequest{.group_id = member_.group_id,
                               .generation_id = member_.generation_id,
                               .member_id = member_.member_id,
                               .group_instance_id = member_.group_instance_id,
                               .protocol_type = protocol_type,
                               .protocol_name = protocol_,
                               .assignments = std::exchange(sync_.assignments, {})},
              [this, epoch = epoch_, sent = lease_.now()](const auto& reply, Time now) {
                if (epoch != epoch_) return;
                if (reply.response && reply.response->error_code == ErrorCode::none) lease_.on_stable(sent);
                handle(reply, now);
              });
}

void ClassicMembership::send_heartbeat(client::Route route, Time now, client::Outbox& outbox) {
  // A coordinator that has been silent for a session is taken for dead, and its successor is looked up.
  route.timeout = std::min(config_.client.request_timeout, config_.session_timeout);
  next_heartbeat_ = after(now, config_.heartbeat_interval);
  outbox.send(std::move(route),
              HeartbeatRequest{member_.group_id, member_.generation_id, member_.member_id, member_.group_instance_id},
              [this, epoch = epoch_, sent = lease_.now()](const auto& reply, Time at) {
                if (epoch != epoch_) return;
                renew_lease(reply, sent);
                handle(reply, at);
              });
}

// A member keeps its partitions through a join, which may take longer than a session. The coordinator needs no
// heartbeats meanwhile, but the lease does. They go on another connection, and their errors are left to the join.
void ClassicMembership::keep_lease_through_join(Time now, client::Outbox& outbox) {
  if (!lease_.is_kept() || (state_ != joining && state_ != syncing) || member_.generation_id < 0) return;
  if (!alarm_.has_come(next_side_heartbeat_, now)) return;
  auto route = coordinator_.route();
  if (!route) return;
  route->lane = client::Lane::control;
  route->timeout = std::min(config_.client.request_timeout, config_.session_timeout);
  next_side_heartbeat_ = client::never;
  outbox.send(std::move(*route),
              HeartbeatRequest{member_.group_id, member_.generation_id, member_.member_id, member_.group_instance_id},
              [this, member = member_, sent = lease_.now()](const auto& reply, Time at) {
                next_side_heartbeat_ = after(at, config_.heartbeat_interval);
                if (member == member_) renew_lease(reply, sent);
              });
}

void ClassicMembership::renew_lease(const Reply<HeartbeatRequest>& reply, Time sent) {
  if (!reply.response) return;
  if (reply.response->error_code == ErrorCode::none) lease_.on_stable(sent);
  if (reply.response->error_code == ErrorCode::rebalance_in_progress) lease_.on_rebalancing(sent);
}

template <class Request>
std::optional<Error> ClassicMembership::failure_of(const Reply<Request>& reply, Time now) {
  in_flight_ = false;
  if (reply.response && reply.response->error_code == ErrorCode::none) {
    backoff_.reset();
    return std::nullopt;
  }
  Error error = reply.response ? group_error(reply.response->error_code, config_) : reply.response.error();
  coordinator_.note_failure(reply.exchange.node, error.code(), now);
  if (is_retriable(error.code())) {
    logger_.debug("{} failed: {}", to_string(Request::api_key), error.message());
    backoff_.failed(now);
  }
  return error;
}

void ClassicMembership::handle(const Reply<JoinGroupRequest>& reply, Time now) {
  if (const auto failure = failure_of(reply, now)) {
    if (failure->code() == ErrorCode::member_id_required) {
      member_.member_id = reply.response->member_id;
    } else if (failure->recovery() == Recovery::fatal) {
      lose(*failure);
    } else if (failure->code() == ErrorCode::rebalance_in_progress) {
      backoff_.failed(now);
    }
    return;
  }

  const protocol::JoinGroupResponse& response = *reply.response;
  member_.generation_id = response.generation_id;
  member_.member_id = response.member_id;
  protocol_ = response.protocol_name.value_or("");
  is_leader_ = response.leader == response.member_id;
  next_heartbeat_ = after(now, config_.heartbeat_interval);
  sync_ = {};
  move_to(is_leader_ ? assigning : syncing);
  if (is_leader_) notify(Elected{protocol_, response.members, response.skip_assignment});
}

void ClassicMembership::handle(const Reply<SyncGroupRequest>& reply, Time now) {
  if (const auto failure = failure_of(reply, now)) {
    return failure->recovery() == Recovery::fatal ? lose(*failure) : await_rejoin();
  }
  logger_.info("joined group '{}' as {} in generation {}", config_.group_id, member_.member_id, member_.generation_id);
  next_heartbeat_ = lease_.has_lapsed() ? now : after(now, config_.heartbeat_interval);
  move_to(stable);
  notify(Assigned{member_, protocol_, reply.response->assignment, is_leader_});
}

void ClassicMembership::handle(const Reply<HeartbeatRequest>& reply, Time now) {
  const auto failure = failure_of(reply, now);
  if (!failure) return;
  if (failure->code() == ErrorCode::rebalance_in_progress) return await_rejoin();
  if (failure->recovery() == Recovery::fatal) return lose(*failure);
  next_heartbeat_ = std::min(next_heartbeat_, backoff_.ready_at());
}

void ClassicMembership::await_rejoin() {
  // A leader that is still assigning hears of the new rebalance when it syncs.
  if (state_ != stable && state_ != syncing) return;
  move_to(rejoin_pending);
  notify(RejoinNeeded{});
}

void ClassicMembership::lose(const Error& cause) {
  lease_.end();
  const ErrorCode code = cause.code();
  const bool is_refusal = code != ErrorCode::unknown_member_id && code != ErrorCode::illegal_generation;
  if (!is_refusal && member_.generation_id >= 0) logger_.warn("partitions are lost: {}", cause.message());
  member_.generation_id = -1;
  if (code == ErrorCode::unknown_member_id || code == ErrorCode::fenced_instance_id) member_.member_id.clear();
  move_to(code == ErrorCode::fenced_instance_id ? fenced : unjoined);
  notify(Lost{cause, is_refusal});
}

void ClassicMembership::depart(Leave leave) {
  std::string member_id = std::exchange(member_.member_id, {});
  // A static member stays on the coordinator's list, so that it can come back without a rebalance.
  if (member_id.empty() || member_.group_instance_id) {
    if (leave.done) leave.done();
    return;
  }
  logger_.info("leaving group '{}': {}", config_.group_id, leave.reason);
  departures_.add(std::move(member_id), std::move(leave));
}

}  // namespace weir::consumer
