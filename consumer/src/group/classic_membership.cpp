#include "consumer/src/group/classic_membership.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "client/src/machine/moves.hpp"
#include "protocol/src/messages/leave_group.hpp"

namespace weir::consumer {
namespace {

using client::after;
using client::Reply;
using client::Time;
using protocol::HeartbeatRequest;
using protocol::JoinGroupRequest;
using protocol::SyncGroupRequest;

constexpr const char* protocol_type = "consumer";
constexpr std::size_t max_reason_length = 255;
/// Two processes that start with one instance id would otherwise fence each other for ever.
constexpr std::int32_t most_doubted_fencings = 3;

// The coordinator may hold a JoinGroup or SyncGroup for the whole rebalance timeout.
client::Millis rebalance_request_timeout(const ConsumerConfig& config) {
  return std::max(config.client.request_timeout, config.max_poll_interval + std::chrono::seconds(5));
}

// A coordinator that has been silent for a session is taken for dead, and its successor is looked up.
client::Millis heartbeat_timeout(const ConsumerConfig& config) {
  return std::min(config.client.request_timeout, config.session_timeout);
}

HeartbeatRequest heartbeat_of(const GroupMetadata& member) {
  return {member.group_id, member.generation_id, member.member_id, member.group_instance_id};
}

}  // namespace

ClassicMembership::ClassicMembership(const ConsumerConfig& config, client::Logger logger,
                                     client::CoordinatorLookup& coordinator, const OffsetCommitter& committer,
                                     Application application, std::shared_ptr<detail::Lease> lease)
    : Membership(config, std::move(logger), coordinator, committer, std::move(application),
                 {.group_id = config.group_id, .group_instance_id = config.group_instance_id}),
      lease_(config, std::move(lease)) {}

void ClassicMembership::move_to(State next) {
  using enum State;
  static constexpr client::Moves<State> moves{
      {unjoined, {joining, unjoined}},
      {joining, {assigning, syncing, unjoined}},
      {assigning, {syncing, joining, unjoined}},
      {syncing, {stable, rejoin_pending, unjoined}},
      {stable, {rejoin_pending, joining, unjoined}},
      {rejoin_pending, {joining, unjoined}},
  };
  moves.make(state_, next, "a classic member makes only legal moves");
  drop_request();
}

void ClassicMembership::obey(GroupCommand command, Time now) {
  if (auto* join = std::get_if<Join>(&command); join && is_latest_event(join->seen)) {
    logger_.info("joining group '{}': {}", config_.group_id, join->reason);
    join_ = std::move(*join);
    next_side_heartbeat_ = after(now, config_.heartbeat_interval);
    move_to(State::joining);
  } else if (auto* sync = std::get_if<Sync>(&command); sync && is_latest_event(sync->seen)) {
    if (state_ != State::assigning) return;
    sync_ = std::move(*sync);
    move_to(State::syncing);
  }
}

void ClassicMembership::handle(const CommitRejected& rejection, Time now) {
  if (rejection.member != member_ || !is_member()) return;
  if (rejection.code == ErrorCode::rebalance_in_progress) return await_rejoin();
  retry_or_start_over(group_error(rejection.code, config_).with_recovery(Recovery::fatal), now);
}

bool ClassicMembership::is_member() const {
  return state_ == State::stable || state_ == State::rejoin_pending || state_ == State::assigning;
}

Membership::Due ClassicMembership::due() const {
  if (is_member()) return Due::next_heartbeat;
  // Commits made under the old generation must arrive before the join ends it.
  const bool may_join = state_ == State::joining && has_clean_slate() && !leave_without_id_;
  return may_join || state_ == State::syncing ? Due::at_once : Due::nothing;
}

void ClassicMembership::send_request(client::Route route, client::Outbox& outbox) {
  route.timeout = is_member() ? heartbeat_timeout(config_) : rebalance_request_timeout(config_);
  if (state_ == State::joining) return send_join(std::move(route), outbox);
  if (state_ == State::syncing) return send_sync(std::move(route), outbox);
  send_heartbeat(std::move(route), outbox);
}

void ClassicMembership::send_join(client::Route route, client::Outbox& outbox) {
  JoinGroupRequest request{.group_id = member_.group_id,
                           .session_timeout_ms = static_cast<std::int32_t>(config_.session_timeout.count()),
                           .rebalance_timeout_ms = static_cast<std::int32_t>(config_.max_poll_interval.count()),
                           .member_id = member_.member_id,
                           .group_instance_id = member_.group_instance_id,
                           .protocol_type = protocol_type,
                           .protocols = join_.protocols,
                           .reason = join_.reason.substr(0, max_reason_length)};
  const bool asks_for_id = member_.member_id.empty();
  // Even after its own timeout, a request may sit in a socket or a broker for as long again.
  const Time arrives_by = after(lease_.now(), 2 * rebalance_request_timeout(config_));
  const auto on_reply = [=, this](const Reply<JoinGroupRequest>& reply, const std::optional<Error>& failure, Time now) {
    if (asks_for_id) note_if_stray(reply, arrives_by);
    if (!failure) {
      on_joined(*reply.response, now);
    } else if (failure->code() == ErrorCode::member_id_required) {
      member_.member_id = reply.response->member_id;
    } else {
      retry_or_start_over(*failure, now);
    }
  };
  const auto on_stale = [=, this](const Reply<JoinGroupRequest>& reply) {
    if (asks_for_id) note_if_stray(reply, arrives_by);
    if (!asks_for_id || !leave_without_id_) return;
    if (reply.response) member_.member_id = reply.response->member_id;
    depart(*std::exchange(leave_without_id_, std::nullopt));
  };
  send(std::move(route), std::move(request), outbox, on_reply, on_stale);
}

void ClassicMembership::note_if_stray(const Reply<JoinGroupRequest>& reply, Time until) {
  if (!member_.group_instance_id || reply.response || !reply.exchange.was_sent) return;
  std::erase_if(stray_joins_, [now = lease_.now()](Time each) { return each < now; });
  stray_joins_.push_back(until);
}

void ClassicMembership::on_joined(const protocol::JoinGroupResponse& response, Time now) {
  member_.generation_id = response.generation_id;
  member_.member_id = response.member_id;
  protocol_ = response.protocol_name.value_or("");
  is_leader_ = response.leader == response.member_id;
  beat_every(config_.heartbeat_interval, now);
  sync_ = {};
  move_to(is_leader_ ? State::assigning : State::syncing);
  if (is_leader_) notify(Elected{protocol_, response.members, response.skip_assignment});
}

void ClassicMembership::send_sync(client::Route route, client::Outbox& outbox) {
  SyncGroupRequest request{.group_id = member_.group_id,
                           .generation_id = member_.generation_id,
                           .member_id = member_.member_id,
                           .group_instance_id = member_.group_instance_id,
                           .protocol_type = protocol_type,
                           .protocol_name = protocol_,
                           .assignments = std::exchange(sync_.assignments, {})};
  send(
      std::move(route), std::move(request), outbox,
      [this, sent = lease_.now()](const Reply<SyncGroupRequest>& reply, const std::optional<Error>& failure, Time now) {
        if (!failure) {
          lease_.on_stable(sent);
          on_synced(*reply.response, now);
        } else if (failure->code() == ErrorCode::rebalance_in_progress || retry_or_start_over(*failure, now)) {
          await_rejoin();
        }
      });
}

void ClassicMembership::on_synced(const protocol::SyncGroupResponse& response, Time now) {
  logger_.info("joined group '{}' as {} in generation {}", config_.group_id, member_.member_id, member_.generation_id);
  stored_id_ = member_.member_id;
  doubted_fencings_ = 0;
  beat_at(lease_.has_lapsed() ? now : after(now, config_.heartbeat_interval));
  move_to(State::stable);
  notify(Assigned{member_, protocol_, response.assignment, is_leader_});
}

void ClassicMembership::send_heartbeat(client::Route route, client::Outbox& outbox) {
  send(
      std::move(route), heartbeat_of(member_), outbox,
      [this, sent = lease_.now()](const Reply<HeartbeatRequest>& reply, const std::optional<Error>& failure, Time now) {
        renew_lease(reply, sent);
        if (!failure) return;
        if (failure->code() == ErrorCode::rebalance_in_progress) return await_rejoin();
        retry_or_start_over(*failure, now);
      });
}

// A member keeps its partitions through a join, which may take longer than a session. The coordinator needs no
// heartbeats meanwhile, but the lease does. They go on another connection, and their errors are left to the join.
void ClassicMembership::advance(Time now, client::Outbox& outbox) {
  if (!lease_.is_kept() || (state_ != State::joining && state_ != State::syncing) || member_.generation_id < 0) return;
  if (!alarm_.has_come(next_side_heartbeat_, now)) return;
  auto route = coordinator_.route();
  if (!route) return;
  route->lane = client::Lane::control;
  route->timeout = heartbeat_timeout(config_);
  next_side_heartbeat_ = client::never;
  outbox.send(std::move(*route), heartbeat_of(member_),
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

void ClassicMembership::await_rejoin() {
  // A leader that is still assigning hears of the new rebalance when it syncs.
  if (state_ != State::stable && state_ != State::syncing) return;
  move_to(State::rejoin_pending);
  notify(RejoinNeeded{});
}

bool ClassicMembership::retry_or_start_over(const Error& failure, Time now) {
  if (failure.code() != ErrorCode::fenced_instance_id) return retry_or_lose(failure, now);
  const bool is_stored = !stored_id_.empty() && member_.member_id == stored_id_;
  if (!stray_joins_.empty() && stray_joins_.back() >= lease_.now()) {
    stray_joins_.pop_back();
    lose(Error(ErrorCode::unknown_member_id, "a late JoinGroup of this static member has taken its place"));
  } else if (!is_stored && doubted_fencings_ < most_doubted_fencings) {
    // A coordinator that takes over during a rebalance knows the instance by its former member id.
    ++doubted_fencings_;
    lose(Error(ErrorCode::unknown_member_id, "the coordinator has forgotten this static member's new id"));
  } else {
    lose(failure);
  }
  return false;
}

void ClassicMembership::depart(Leave leave) {
  lease_.end();
  const std::string id = std::exchange(member_.member_id, {});
  // A static member stays on the coordinator's list, so that it can come back without a rebalance.
  if (member_.group_instance_id) return leave.finish();
  if (!id.empty()) {
    protocol::LeaveGroupRequest request{member_.group_id, id, {{.member_id = id, .reason = leave.reason}}};
    // A JoinGroup may be holding up the coordinator's lane, and leaving is what ends it.
    send_farewell(std::move(request), client::Lane::control, std::move(leave));
  } else if (state_ == State::joining && is_in_flight()) {
    // The coordinator would hold the next rebalance for an id that it handed out and never heard of again.
    leave_without_id_ = std::move(leave);
  } else {
    leave.finish();
  }
}

void ClassicMembership::forget() {
  lease_.end();
  member_.generation_id = -1;
  if (!may_be_listed()) member_.member_id.clear();
  move_to(State::unjoined);
}

}  // namespace weir::consumer
