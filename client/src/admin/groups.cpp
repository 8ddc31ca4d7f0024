#include <algorithm>
#include <ranges>

#include "client/src/admin/admin_impl.hpp"
#include "protocol/src/messages/consumer_group_describe.hpp"
#include "protocol/src/messages/consumer_protocol.hpp"
#include "protocol/src/messages/delete_groups.hpp"
#include "protocol/src/messages/describe_groups.hpp"
#include "protocol/src/messages/leave_group.hpp"
#include "protocol/src/messages/list_groups.hpp"

namespace weir {
namespace {

using client::Operation;
using client::Route;

/// What brokers before 4.0 call a group that they do not have, or are removing.
constexpr std::string_view dead = "Dead";

Result<GroupDescription> describe_consumer_group(Operation& operation, const Route& coordinator,
                                                 const std::string& id) {
  using Request = protocol::ConsumerGroupDescribeRequest;
  const auto group = operation.ask(coordinator, Request{.group_ids = {id}}, &Request::Response::groups);
  if (!group) return group.error();
  GroupDescription description{id, "consumer", "consumer", group->group_state, group->assignor_name, coordinator.node};
  const auto limit = protocol::member_limit(operation.config().group_member_max_bytes);
  for (const auto& member : group->members) {
    MemberDescription described{member.member_id, member.instance_id, member.client_id, member.client_host};
    std::size_t bytes = 0;
    for (const auto& topic : member.assignment.topic_partitions) {
      bytes += topic.partitions.size() * (sizeof(TopicPartition) + topic.topic_name.size());
      if (bytes > limit.bytes) return protocol::oversized_assignment(limit).with_context("member " + member.member_id);
      for (const std::int32_t index : topic.partitions) described.assignment.push_back({topic.topic_name, index});
    }
    description.members.push_back(std::move(described));
  }
  return description;
}

Result<GroupDescription> describe_classic_group(Operation& operation, const Route& coordinator, const std::string& id) {
  using Request = protocol::DescribeGroupsRequest;
  const auto group = operation.ask(coordinator, Request{.groups = {id}}, &Request::Response::groups);
  if (!group) return group.error();
  if (group->group_state == dead) return client::refusal(ErrorCode::group_id_not_found);
  GroupDescription description{
      id, "classic", group->protocol_type, group->group_state, group->protocol_data, coordinator.node};
  const auto limit = protocol::member_limit(operation.config().group_member_max_bytes);
  for (const auto& member : group->members) {
    MemberDescription& described = description.members.emplace_back(
        MemberDescription{member.member_id, member.group_instance_id, member.client_id, member.client_host});
    if (group->protocol_type != "consumer") continue;
    const auto assignment = protocol::read_assignment(member.member_assignment, limit);
    if (!assignment) return assignment.error().with_context("the assignment of member " + member.member_id);
    for (const auto& topic : assignment->assigned_partitions) {
      for (const std::int32_t index : topic.partitions) described.assignment.push_back({topic.topic, index});
    }
  }
  return description;
}

/// Each protocol has its own request, to which a group of the other is not found.
Result<GroupDescription> describe(Operation& operation, const std::string& id) {
  const auto coordinator = operation.find_coordinator(id);
  if (!coordinator) return coordinator.error();
  auto group = describe_consumer_group(operation, *coordinator, id);
  if (group) return group;
  const ErrorCode code = group.error().code();
  if (code != ErrorCode::group_id_not_found && code != ErrorCode::unsupported_version) return group;
  return describe_classic_group(operation, *coordinator, id);
}

}  // namespace

Result<std::vector<GroupListing>> Admin::list_groups(const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  Operation operation = impl_->begin(wait, "list groups");
  return operation.retry([&]() -> Result<std::vector<GroupListing>> {
    const auto cluster = operation.look_up({}, std::vector<std::string>{});
    if (!cluster) return cluster.error();
    // While a group moves, two brokers may list it.
    std::map<std::string, GroupListing> by_id;
    for (const auto& [node, broker] : cluster->brokers) {
      const auto response = operation.send(client::slow_route(node, broker), protocol::ListGroupsRequest{});
      if (!response) return response.error();
      if (response->error_code != ErrorCode::none) return client::refusal(response->error_code).with_broker(node);
      for (const auto& group : response->groups) {
        if (group.group_state == dead) continue;
        const std::string type = group.group_type.empty() ? "classic" : group.group_type;
        by_id[group.group_id] = {group.group_id, type, group.protocol_type, group.group_state};
      }
    }
    const auto groups = std::views::values(by_id);
    return std::vector(groups.begin(), groups.end());
  });
}

Result<GroupDescription> Admin::describe_group(const std::string& group_id, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  Operation operation = impl_->begin(wait, "describe group " + group_id);
  auto group = operation.retry([&] { return describe(operation, group_id); });
  if (!group) return group;
  std::ranges::sort(group->members, {}, &MemberDescription::member_id);
  for (MemberDescription& member : group->members) std::ranges::sort(member.assignment);
  return group;
}

Result<void> Admin::delete_group(const std::string& group_id, const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  using Request = protocol::DeleteGroupsRequest;
  Operation operation = impl_->begin(wait, "delete group " + group_id);
  // Only for a group that was there is "not found" the echo of an attempt whose answer was lost.
  const bool existed = operation.retry([&] { return describe(operation, group_id); }).has_value();
  const auto deleted = operation.retry([&] {
    return operation.change(operation.find_coordinator(group_id), Request{.groups_names = {group_id}},
                            &Request::Response::results);
  });
  if (deleted) return {};
  if (deleted.error().code() == ErrorCode::group_id_not_found && operation.is_in_doubt() && existed) return {};
  return deleted.error();
}

Result<void> Admin::remove_static_member(const std::string& group_id, const std::string& group_instance_id,
                                         const Wait& wait) {
  if (!impl_) return Impl::moved_from();
  constexpr protocol::Version first_with_instance_ids = 3;
  const protocol::LeaveGroupRequest request{.group_id = group_id,
                                            .members = {{.group_instance_id = group_instance_id}}};
  Operation operation = impl_->begin(wait, "remove " + group_instance_id + " from group " + group_id);
  return operation.retry([&]() -> Result<void> {
    const auto response = operation.send_to_coordinator(group_id, protocol::since(first_with_instance_ids), request);
    if (!response) return response.error();
    ErrorCode code = response->error_code;
    if (code == ErrorCode::none && !response->members.empty()) code = response->members.front().error_code;
    if (code == ErrorCode::none || code == ErrorCode::unknown_member_id) return {};
    return client::refusal(code);
  });
}

}  // namespace weir
