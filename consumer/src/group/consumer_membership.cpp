#include "consumer/src/group/consumer_membership.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "client/src/machine/moves.hpp"
#include "protocol/src/limits.hpp"
#include "protocol/src/messages/consumer_protocol.hpp"

namespace weir::consumer {
namespace {

using client::Time;

/// About what a topic's id or a partition takes in a set, with its node.
constexpr std::size_t bytes_per_entry = 64;

std::optional<std::string> null_if_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

}  // namespace

ConsumerMembership::ConsumerMembership(const ConsumerConfig& config, client::Logger logger,
                                       client::CoordinatorLookup& coordinator, const OffsetCommitter& committer,
                                       Application application, std::string member_id)
    : Membership(config, std::move(logger), coordinator, committer, std::move(application),
                 {config.group_id, Request::join_epoch, std::move(member_id), config.group_instance_id}),
      names_(config.client) {}

void ConsumerMembership::move_to(State next) {
  using enum State;
  static constexpr client::Moves<State> moves{
      {unjoined, {joining, unjoined}},
      {joining, {reconciling, unjoined}},
      {reconciling, {reconciling, stable, unjoined}},
      {stable, {reconciling, unjoined}},
  };
  moves.make(state_, next, "a member under the consumer protocol makes only legal moves");
}

void ConsumerMembership::obey(GroupCommand command, Time /*now*/) {
  if (auto* subscription = std::get_if<Subscribe>(&command)) {
    // If it crossed a loss, the application may still hold partitions that a join would deny.
    if (state_ == State::unjoined && !is_latest_event(subscription->seen)) return;
    subscription_ = std::move(*subscription);
    sends_everything_ = true;
    if (state_ == State::unjoined) move_to(State::joining);
  } else if (state_ == State::reconciling && is_latest_event(std::get<Acknowledge>(command).seen)) {
    acknowledged_after_ = committer_.ticket();
  }
}

void ConsumerMembership::handle(const CommitRejected& rejection, Time /*now*/) {
  if (is_member() && rejection.member.member_id == member_.member_id) lose(group_error(rejection.code, config_));
}

std::optional<std::int32_t> ConsumerMembership::current_epoch() const {
  return is_member() ? std::optional(member_.generation_id) : std::nullopt;
}

bool ConsumerMembership::is_member() const { return state_ == State::reconciling || state_ == State::stable; }

void ConsumerMembership::advance(Time now, client::Outbox& outbox) {
  if (is_member()) resolve_target(now, outbox);
  if (acknowledged_after_ && committer_.has_settled(*acknowledged_after_)) {
    acknowledged_after_.reset();
    may_own_ = target_;
    move_to(State::stable);
    sends_everything_ = true;
  }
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
  move_to(State::reconciling);
  notify(std::move(event));
}

Membership::Due ConsumerMembership::due() const {
  const bool may_join = state_ == State::joining && has_clean_slate();
  if (!is_member() && !may_join) return Due::nothing;
  return sends_everything_ ? Due::at_once : Due::next_heartbeat;
}

void ConsumerMembership::send_request(client::Route route, client::Outbox& outbox) {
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
  send(std::move(route), std::move(request), outbox,
       [this](const client::Reply<Request>& reply, const std::optional<Error>& failure, Time now) {
         failure ? on_failure(*failure, now) : on_answer(*reply.response, now);
       });
}

void ConsumerMembership::on_answer(const Request::Response& response, Time now) {
  beat_every(client::Millis(std::max(response.heartbeat_interval_ms, 1)), now);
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
  if (state_ != State::joining) return;
  logger_.info("joined group '{}' as {}", config_.group_id, member_.member_id);
  has_news_for_application_ = true;
  move_to(State::reconciling);
}

void ConsumerMembership::on_failure(const Error& failure, Time now) {
  if (failure.code() == ErrorCode::unsupported_version) {
    return lose(failure.with_context("group.protocol=consumer needs Kafka 4.0 or newer, with that protocol enabled"));
  }
  // There is no telling what the coordinator has heard.
  if (retry_or_lose(failure, now)) sends_everything_ = true;
}

void ConsumerMembership::depart(Leave leave) {
  const std::int32_t epoch = member_.group_instance_id ? Request::absence_epoch : Request::leave_epoch;
  send_farewell(Request{member_.group_id, member_.member_id, epoch, member_.group_instance_id},
                client::Lane::coordinator, std::move(leave));
}

void ConsumerMembership::forget() {
  move_to(State::unjoined);
  member_.generation_id = Request::join_epoch;
  has_news_for_application_ = false;
  target_.clear();
  may_own_.clear();
  acknowledged_after_.reset();
}

}  // namespace weir::consumer
