#include "consumer/src/group/assignors.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "client/src/user_code.hpp"
#include "protocol/src/messages/by_topic.hpp"
#include "protocol/src/messages/consumer_protocol.hpp"

namespace weir::consumer {
namespace {

template <class Topic>
std::vector<Topic> by_topic(std::vector<TopicPartition> partitions) {
  std::ranges::sort(partitions);
  std::vector<Topic> topics;
  for (const auto& [topic, partition] : partitions)
    entry_for(topics, &Topic::topic, topic).partitions.push_back(partition);
  return topics;
}

std::vector<TopicPartition> flatten(const auto& topics) {
  std::vector<TopicPartition> partitions;
  for (const auto& topic : topics) {
    for (const std::int32_t partition : topic.partitions) partitions.push_back({topic.topic, partition});
  }
  return partitions;
}

/// Cooperative members read on during a rebalance, so a partition that moved at once would have two readers.
Result<void> check_cooperative(const GroupAssignment& assignment, std::span<const GroupMember> members) {
  std::int32_t generation = -1;
  for (const GroupMember& member : members) generation = std::max(generation, member.subscription.generation_id);
  std::multimap<TopicPartition, std::string_view> owners;
  for (const GroupMember& member : members) {
    if (member.subscription.generation_id != generation) continue;
    for (const TopicPartition& owned : member.subscription.owned_partitions) owners.emplace(owned, member.member_id);
  }

  // A subscription before version 2 has its generation in the user data, so only the assignor can judge its claims.
  std::set<std::pair<std::string_view, TopicPartition>> undated;
  for (const GroupMember& member : members) {
    if (member.subscription.generation_id >= 0) continue;
    for (const TopicPartition& owned : member.subscription.owned_partitions) undated.emplace(member.member_id, owned);
  }

  for (const auto& [member_id, share] : assignment) {
    for (const TopicPartition& partition : share.partitions) {
      if (undated.contains({member_id, partition})) continue;
      const auto [first, last] = owners.equal_range(partition);
      if (first == last ||
          std::any_of(first, last, [&id = member_id](const auto& owner) { return owner.second == id; }))
        continue;
      return Error(ErrorCode::assignment_failed,
                   fmt::format("a cooperative assignor gave {} to {} while {} still owns it", to_string(partition),
                               member_id, first->second));
    }
  }
  return {};
}

}  // namespace

Result<Assignors> Assignors::create(const ConsumerConfig& config) {
  Assignors all;
  all.limit_ = protocol::member_limit(config.client.group_member_max_bytes);
  for (const AssignorFactory& factory : config.partition_assignment_strategy) {
    Named next;
    auto made = client::run_user_code("an assignor's factory", [&] {
      next.assignor = factory();
      if (!next.assignor) return;
      next.name = next.assignor->name();
      all.are_cooperative_ = all.are_cooperative_ && next.assignor->is_cooperative();
    });
    if (!made) return made.error();
    if (next.name.empty() || all.find(next.name)) {
      return Error(
          ErrorCode::invalid_config,
          fmt::format("partition.assignment.strategy needs assignors with names of their own, not '{}'", next.name));
    }
    all.assignors_.push_back(std::move(next));
  }
  return all;
}

Result<std::vector<protocol::JoinGroupRequest::Protocol>> Assignors::offer(const Subscription& subscription) {
  protocol::ConsumerProtocolSubscription message{
      .topics = subscription.topics,
      .owned_partitions = by_topic<protocol::ConsumerProtocolSubscription::Topic>(subscription.owned_partitions),
      .generation_id = subscription.generation_id,
      .rack_id = subscription.rack};
  std::vector<protocol::JoinGroupRequest::Protocol> protocols;
  for (const Named& next : assignors_) {
    auto asked = client::run_user_code(
        "the assignor", [&] { message.user_data = next.assignor->subscription_user_data(message.topics); });
    if (!asked) return asked.error();
    auto bytes = protocol::write_subscription(message);
    if (!bytes) return bytes.error();
    protocols.push_back({next.name, std::move(*bytes)});
  }
  return protocols;
}

std::vector<GroupMember> Assignors::read_members(const Elected& elected, const client::Logger& logger) const {
  std::vector<GroupMember> members;
  for (const auto& joined : elected.members) {
    GroupMember& member = members.emplace_back(GroupMember{joined.member_id, joined.group_instance_id});
    if (auto read = protocol::read_subscription(joined.metadata, limit_)) {
      member.subscription = {std::move(read->topics), std::move(read->user_data), flatten(read->owned_partitions),
                             read->generation_id, std::move(read->rack_id)};
    } else {
      logger.warn("member {} gets no partitions: {}", joined.member_id, read.error().message());
    }
  }
  return members;
}

Result<Assignors::Decision> Assignors::assign(const std::string& name, const PartitionCounts& topics,
                                              std::span<const GroupMember> members) {
  const auto assignor = find(name);
  if (!assignor) return assignor.error();
  Result<GroupAssignment> assignment = GroupAssignment{};
  if (auto ran = client::run_user_code("the assignor", [&] { assignment = (*assignor)->assign(topics, members); });
      !ran)
    return ran.error();
  if (!assignment) return assignment.error();
  if (auto checked = are_cooperative_ ? check_cooperative(*assignment, members) : Result<void>(); !checked)
    return checked.error();

  Decision decision{std::move(*assignment), {}};
  for (const GroupMember& member : members) {
    const Assignment& share = decision.assignment[member.member_id];
    auto bytes = protocol::write_assignment(
        {by_topic<protocol::ConsumerProtocolAssignment::Topic>(share.partitions), share.user_data});
    if (!bytes) return bytes.error();
    decision.encoded.push_back({member.member_id, std::move(*bytes)});
  }
  return decision;
}

Result<Assignment> Assignors::read_assignment(const std::string& bytes) const {
  auto read = protocol::read_assignment(bytes, limit_);
  if (!read) return read.error().with_context("the group's leader sent an unreadable assignment");
  Assignment assignment{flatten(read->assigned_partitions), std::move(read->user_data)};
  std::ranges::sort(assignment.partitions);
  return assignment;
}

Result<void> Assignors::announce(const std::string& name, const Assignment& assignment, const GroupMetadata& group) {
  const auto assignor = find(name);
  if (!assignor) return assignor.error();
  return client::run_user_code("the assignor", [&] { (*assignor)->on_assignment(assignment, group); });
}

Result<PartitionAssignor*> Assignors::find(const std::string& name) const {
  const auto found = std::ranges::find(assignors_, name, &Named::name);
  if (found != assignors_.end()) return found->assignor.get();
  return Error(ErrorCode::assignment_failed,
               fmt::format("the group chose assignor '{}', which this member did not offer", name));
}

}  // namespace weir::consumer
