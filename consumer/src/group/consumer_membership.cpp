#include "consumer/src/group/consumer_membership.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "consumer/src/group/group_errors.hpp"
#include "protocol/src/invariant.hpp"
#include "protocol/src/limits.hpp"
#include "protocol/src/messages/consumer_protocol.hpp"

namespace weir::consumer {
namespace {

using client::Time;
using enum ConsumerMembership::State;

// Besides these, every state but `fenced` may move to `unjoined` or `fenced`.
constexpr std::array legal_moves{std::pair{unjoined, joining}, std::pair{joining, reconciling},
                                 std::pair{reconciling, reconciling}, std::pair{reconciling, stable},
                                 std::pair{stable, reconciling}};

/// About what a topic's id or a partition takes in a set, with its node.
constexpr std::size_t bytes_per_entry = 64;

std::optional<std::string> null_if_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

ConsumerMembership::ConsumerMembership(const ConsumerConfig& config, client::Logger logger,
                                       client::CoordinatorLookup& coordinator, const OffsetCommitter& committer,
                                       Application application, std::string member_id)
    : Membership(config, std::move(logger), coordinator, committer, std::move(application)),
      member_{config.group_id, Request::join_epoch, std::move(member_id), config.group_instance_id},
      names_(config.client),
      backoff_(config.client) {}

void ConsumerMembership::handle(GroupCommand command, Time /*now*/) {
  if (auto* subscription = std::get_if<Subscribe>(&command)) {
    subscribe(std::move(*subscription));
  } else if (const auto* acknowledgement = std::get_if<Acknowledge>(&command)) {
    if (state_ == reconciling && is_latest_event(acknowledgement->seen)) acknowledged_after_ = committer_.ticket();
  } else {
    depart(std::get<Leave>(std::move(command)));
    if (state_ != fenced) end_membership(unjoined);
    notify(Left{});
  }
}

void ConsumerMembership::handle(const CommitRejected& rejection, Time /*now*/) {
  if (is_member() && rejection.member.member_id == member_.member_id) lose(group_error(rejection.code, config_));
}

std::optional<std::int32_t> ConsumerMembership::current_epoch() const {
  return is_member() ? std::optional(member_.generation_id) : std::nullopt;
}

void ConsumerMembership::poll(Time now, client::Outbox& outbox) {
  alarm_.reset();
  if (is_member()) check_poll_interval(now);
  departures_.poll(now, outbox);
  if (is_member()) resolve_target(now, outbox);
  if (acknowledged_after_ && committer_.has_settled(*acknowledged_after_)) {
    acknowledged_after_.reset();
    may_own_ = target_;
    move_to(stable);
    sends_everything_ = true;
  }

  const bool sends_heartbeats = is_member() || (state_ == joining && has_clean_slate());
  if (in_flight_ || !sends_heartbeats) return;
  if (!alarm_.has_come(std::max(sends_everything_ ? Time{} : next_heartbeat_, backoff_.ready_at()), now)) return;
  if (auto route = find_coordinator()) send_heartbeat(std::move(*route), outbox);
}

void ConsumerMembership::move_to(State next) {
  const bool is_end = next == unjoined || next == fenced;
  invariant(is_end ? state_ != fenced : std::ranges::count(legal_moves, std::pair{state_, next}) > 0,
            "membership makes only legal moves");
  state_ = next;
}

void ConsumerMembership::subscribe(Subscribe subscription) {
  // If it crossed a loss, the application may still hold partitions that a join would deny.
  if (state_ == fenced || (state_ == unjoined && !is_latest_event(subscription.seen))) return;
  subscription_ = std::move(subscription);
  sends_everything_ = true;
  if (state_ == unjoined) move_to(joining);
}

// Partitions of topics whose names are not known yet are offered later; the coordinator does not send them again.
void ConsumerMembership::resolve_target(Time now, client::Outbox& outbox) {
  const bool has_new_names = names_.poll(now, outbox);
  alarm_.has_come(names_.next_deadline(), now);
  if (!std::exchange(has_news_for_application_, false) && !has_new_names) return;

  Target event{member_};
  const protocol::ParseLimit limit = protocol::member_limit(config_.client.group_member_max_bytes);
  std::size_t bytes = 0;
  for (const auto& [id, number] : target_) {
    const std::string* name = names_.find(id);
    if (name == nullptr) continue;
    bytes += sizeof(TopicPartition) + name->size();
    if (bytes > limit.bytes) return lose(protocol::oversized_assignment(limit));
    event.partitions.push_back({*name, number});
  }
  std::ranges::sort(event.partitions);
  // Also those without a name, which may get one while a heartbeat that released them is under way.
  may_own_.insert(target_.begin(), target_.end());
  acknowledged_after_.reset();
  move_to(reconciling);
  notify(std::move(event));
}

void ConsumerMembership::send_heartbeat(client::Route route, client::Outbox& outbox) {
  Request request{.group_id = member_.group_id,
                  .member_id = member_.member_id,
                  .member_epoch = member_.generation_id,
                  .instance_id = member_.group_instance_id};
  if (std::exchange(sends_everything_, false) || member_.generation_id == Request::join_epoch) {
    request.rack_id = null_if_empty(config_.client_rack);
    request.rebalance_timeout_ms = static_cast<std::int32_t>(config_.max_poll_interval.count());
    request.subscribed_topic_names = subscription_.topics;
    request.subscribed_topic_regex = subscription_.pattern;
    request.server_assignor = null_if_empty(config_.group_remote_assignor);
    auto& owned = request.topic_partitions.emplace();
    for (const auto& [id, number] : may_own_) {
      if (owned.empty() || owned.back().topic_id != id) owned.push_back({id});
      owned.back().partitions.push_back(number);
    }
  }
  in_flight_ = may_be_listed_ = true;
  outbox.send(std::move(route), std::move(request), [this, incarnation = incarnation_](const auto& reply, Time now) {
    if (incarnation == incarnation_) handle(reply, now);
  });
}

void ConsumerMembership::handle(const client::Reply<Request>& reply, Time now) {
  in_flight_ = false;
  if (!reply.response) return handle_failure(reply.response.error(), reply.exchange.node, now);
  const Request::Response& response = *reply.response;
  if (response.error_code != ErrorCode::none) {
    return handle_failure(group_error(response.error_code, config_, response.error_message), reply.exchange.node, now);
  }

  backoff_.reset();
  next_heartbeat_ = client::after(now, client::Millis(std::max(response.heartbeat_interval_ms, 1)));
  if (std::exchange(member_.generation_id, response.member_epoch) != response.member_epoch)
    has_news_for_application_ = true;
  if (response.assignment) {
    const protocol::ParseLimit limit = protocol::member_limit(config_.client.group_member_max_bytes);
    std::size_t bytes = 0;
    Partitions target;
    std::set<Uuid> topics;
    for (const auto& [id, numbers] : response.assignment->topic_partitions) {
      bytes += (1 + numbers.size()) * bytes_per_entry;
      if (bytes > limit.bytes) return lose(protocol::oversized_assignment(limit));
      topics.insert(id);
      for (const std::int32_t number : numbers) target.emplace(id, number);
    }
    names_.want(topics);
    if (target != target_) has_news_for_application_ = true;
    target_ = std::move(target);
  }
  if (state_ != joining) return;
  logger_.info("joined group '{}' as {}", config_.group_id, member_.member_id);
  has_news_for_application_ = true;
  move_to(reconciling);
}

void ConsumerMembership::handle_failure(const Error& failure, client::NodeId node, Time now) {
  coordinator_.note_failure(node, failure.code(), now);
  if (failure.code() == ErrorCode::unsupported_version) {
    return lose(failure.with_context("group.protocol=consumer needs Kafka 4.0 or newer, with that protocol enabled"));
  }
  if (failure.recovery() == Recovery::fatal) return lose(failure);
  logger_.debug("a heartbeat failed: {}", failure.message());
  backoff_.failed(now);
  // There is no telling what the coordinator has heard.
  sends_everything_ = true;
}

void ConsumerMembership::end_membership(State next) {
  move_to(next);
  ++incarnation_;
  in_flight_ = has_news_for_application_ = false;
  member_.generation_id = Request::join_epoch;
  target_.clear();
  may_own_.clear();
  acknowledged_after_.reset();
}

void ConsumerMembership::lose(const Error& cause) {
  const ErrorCode code = cause.code();
  const bool is_refusal = code != ErrorCode::unknown_member_id && code != ErrorCode::fenced_member_epoch;
  if (!is_refusal) logger_.warn("partitions are lost: {}", cause.message());
  if (code == ErrorCode::unknown_member_id || code == ErrorCode::fenced_instance_id) may_be_listed_ = false;
  end_membership(code == ErrorCode::fenced_instance_id ? fenced : unjoined);
  notify(Lost{cause, is_refusal});
}

void ConsumerMembership::depart(Leave leave) {
  if (std::exchange(may_be_listed_, false)) {
    logger_.info("leaving group '{}': {}", config_.group_id, leave.reason);
    departures_.add(member_.member_id, std::move(leave));
  } else if (leave.done) {
    leave.done();
  }
}

}  // namespace weir::consumer
