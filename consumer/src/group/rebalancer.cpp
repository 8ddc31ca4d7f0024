#include "consumer/src/group/rebalancer.hpp"

#include <algorithm>
#include <utility>

namespace weir::consumer {

using client::Time;

Rebalancer::Rebalancer(Context& context, Commits& commits, Handover& handover)
    : context_(context),
      commits_(commits),
      handover_(handover),
      group_{.group_id = context.config.group_id, .group_instance_id = context.config.group_instance_id},
      backoff_(context.config.client) {}

void Rebalancer::receive(GroupEvent event) {
  const Lost* lost = std::get_if<Lost>(&event.what);
  if (lost && lost->cause.code() == ErrorCode::fenced_instance_id) fencing_ = lost->cause;
  if (std::holds_alternative<Left>(event.what)) {
    --unanswered_leaves_;
  } else if (unanswered_leaves_ > 0) {
    return;
  }
  if (lost) commits_.commit_as(lost->cause);
  // The member epoch moves on between polls, and a transaction that quoted an old one would be refused.
  if (const Target* target = std::get_if<Target>(&event.what)) group_ = target->group;
  events_.push_back(std::move(event));
}

void Rebalancer::request_join(std::string reason) {
  if (!join_reason_) join_reason_ = std::move(reason);
}

void Rebalancer::poll(Time now) {
  if (!settle(now) || now < next_deadline()) return;
  start_round(now);
  settle(now);
}

Time Rebalancer::next_deadline() const {
  if (!events_.empty()) return {};
  const bool can_join = join_reason_ && !is_in_round() && unanswered_leaves_ == 0 && !fencing_;
  return can_join ? backoff_.ready_at() : client::never;
}

bool Rebalancer::settle(Time now) {
  while (!events_.empty()) {
    const GroupEvent event = std::move(events_.front());
    events_.pop_front();
    seen_ = event.number;
    if (const Lost* lost = std::get_if<Lost>(&event.what)) {
      lose(*lost, now);
    } else if (!std::holds_alternative<Left>(event.what)) {
      handle(event.what, now);
    }
  }
  advance(now);
  return !is_in_round() && events_.empty();
}

void Rebalancer::leave(Leave leave) {
  events_.clear();
  ++unanswered_leaves_;
  abandon_round();
  join_reason_.reset();
  group_.generation_id = -1;
  group_.member_id.clear();
  commits_.commit_as_outsider();
  context_.heartbeat->send(GroupCommand(std::move(leave)));
}

bool Rebalancer::start_revoking_except(const std::vector<TopicPartition>& kept, Time now) {
  std::vector<TopicPartition> revoked;
  std::ranges::set_difference(context_.subscriptions.assignment(), kept, std::back_inserter(revoked));
  // The group waits for a member no longer than max.poll.interval.ms, and half of that is left for the listener.
  const ConsumerConfig& config = context_.config;
  handover_.start_revoking(
      revoked, client::after(now, std::min(config.client.default_api_timeout, config.max_poll_interval / 2)));
  return !revoked.empty();
}

void Rebalancer::finish_revoking() {
  if (auto committed = handover_.finish_revoking(); !committed) {
    context_.logger.warn("the commit before a rebalance failed, so records may be read twice: {}",
                         committed.error().message());
  }
}

void Rebalancer::fail(const Error& error, Time now) {
  context_.errors.push(error);
  backoff_.failed(now);
  request_join("the last attempt failed");
  abandon_round();
}

void Rebalancer::lose(const Lost& event, Time now) {
  commits_.commit_as(event.cause);
  group_.generation_id = -1;
  handover_.lose_all();
  abandon_round();
  request_join(event.cause.cause());
  if (event.is_refusal) fail(event.cause, now);
}

}  // namespace weir::consumer
