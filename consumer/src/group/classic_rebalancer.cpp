#include "consumer/src/group/classic_rebalancer.hpp"

#include <algorithm>
#include <utility>

#include "consumer/src/group/group_errors.hpp"

namespace weir::consumer {

using client::Time;

ClassicRebalancer::ClassicRebalancer(Context& context, Commits& commits, Handover& handover, Assignors assignors)
    : Rebalancer(context, commits, handover), assignors_(std::move(assignors)) {}

std::optional<std::set<std::string>> ClassicRebalancer::take_changed_group_topics() {
  return std::exchange(group_topics_have_changed_, false) ? std::optional(group_topics_) : std::nullopt;
}

void ClassicRebalancer::handle(const GroupEvent::What& event, Time now) {
  if (const auto* elected = std::get_if<Elected>(&event)) return lead(*elected);
  if (const auto* assigned = std::get_if<Assigned>(&event)) return accept(*assigned, now);
  request_join("the group is rebalancing");
  if (step_ == Step::joining || step_ == Step::assigning) step_ = Step::settled;
}

void ClassicRebalancer::start_round(Time now) {
  std::vector<TopicPartition> kept;
  if (assignors_.are_cooperative()) kept = context_.subscriptions.assignment();
  std::erase_if(
      kept, [&](const TopicPartition& partition) { return !context_.subscriptions.is_subscribed_to(partition.topic); });
  start_revoking_except(kept, now);
  step_ = Step::preparing;
}

void ClassicRebalancer::advance(Time now) {
  if (step_ == Step::preparing && handover_.is_committed()) join(now);
  if (step_ == Step::assigning) assign(now);
  if (step_ == Step::applying && handover_.is_committed()) apply();
  if (step_ == Step::settled && std::exchange(has_new_metadata_, false)) {
    if (auto change = basis_.find_change(context_.topics.partition_counts)) request_join(std::move(*change));
  }
}

void ClassicRebalancer::abandon_round() {
  step_ = Step::settled;
  set_group_topics({});
}

void ClassicRebalancer::lead(const Elected& event) {
  election_ = {event, assignors_.read_members(event, context_.logger)};
  std::set<std::string> topics;
  for (const GroupMember& member : election_.members) {
    topics.insert(member.subscription.topics.begin(), member.subscription.topics.end());
  }
  set_group_topics(std::move(topics));
  step_ = Step::assigning;
}

void ClassicRebalancer::accept(const Assigned& event, Time now) {
  if (!event.is_leader) set_group_topics({});
  auto assignment = assignors_.read_assignment(event.assignment);
  if (!assignment) return fail(assignment.error(), now);
  backoff_.reset();
  group_ = event.group;
  commits_.commit_as(group_);
  protocol_ = event.protocol;
  assignment_ = std::move(*assignment);
  if (joined_topics_ != context_.subscriptions.topics()) {
    const auto& pattern = context_.subscriptions.pattern();
    std::erase_if(assignment_.partitions, [&](const TopicPartition& partition) {
      // The leader may know of a match that this member has yet to see.
      if (pattern && pattern->matches(partition.topic)) return false;
      return !context_.subscriptions.is_subscribed_to(partition.topic);
    });
  }
  // What is taken from a cooperative member was given to nobody, and the next round hands it on.
  if (start_revoking_except(assignment_.partitions, now))
    request_join("partitions have been given up for other members");
  step_ = Step::applying;
}

void ClassicRebalancer::join(Time now) {
  finish_revoking();
  // From here on, a change of mind needs another round.
  std::string reason = take_join_reason();
  joined_topics_ = context_.subscriptions.topics();
  const std::string& rack = context_.config.client_rack;
  auto protocols = assignors_.offer({.topics = joined_topics_,
                                     .owned_partitions = context_.subscriptions.assignment(),
                                     .generation_id = group_.generation_id,
                                     .rack = rack.empty() ? std::nullopt : std::optional(rack)});
  if (!protocols) return fail(protocols.error(), now);
  commits_.commit_as(group_error(ErrorCode::rebalance_in_progress, context_.config));
  context_.heartbeat->send(GroupCommand(Join{seen_, std::move(*protocols), std::move(reason)}));
  step_ = Step::joining;
}

void ClassicRebalancer::assign(Time now) {
  if (!std::ranges::all_of(group_topics_, [&](const std::string& topic) { return context_.topics.covers(topic); }))
    return;
  // A copy, because the assignor may make blocking calls, during which new metadata arrives.
  const PartitionCounts counts = context_.topics.partition_counts;
  auto decision = election_.elected.skip_assignment
                      ? Assignors::Decision{}
                      : assignors_.assign(election_.elected.protocol, counts, election_.members);
  election_ = {};
  if (!decision) return fail(decision.error(), now);
  basis_ = AssignmentBasis(group_topics_, counts, decision->assignment);
  context_.heartbeat->send(GroupCommand(Sync{seen_, std::move(decision->encoded)}));
  step_ = Step::joining;
}

void ClassicRebalancer::apply() {
  finish_revoking();
  if (auto announced = assignors_.announce(protocol_, assignment_, group_); !announced)
    context_.errors.push(announced.error());
  handover_.take_on(assignment_.partitions);
  step_ = Step::settled;
}

void ClassicRebalancer::set_group_topics(std::set<std::string> topics) {
  basis_ = {};
  if (topics == group_topics_) return;
  group_topics_ = std::move(topics);
  group_topics_have_changed_ = true;
}

}  // namespace weir::consumer
