#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include <weir/streams/application_description.hpp>

#include "client/src/admin/operation.hpp"
#include "client/src/config/validate.hpp"
#include "protocol/src/messages/consumer_protocol.hpp"
#include "protocol/src/messages/describe_groups.hpp"
#include "streams/src/group/classic/metadata.hpp"

namespace weir::streams {
namespace {

using Group = protocol::DescribeGroupsResponse::Group;
using Member = protocol::DescribeGroupsResponse::Member;
using Instances = std::map<Uuid, ApplicationDescription::Instance>;

/// Admin's description of a group leaves out the members' user data.
Result<Group> ask_coordinator(ClientConfig config, const std::string& id, const Wait& wait) {
  using Request = protocol::DescribeGroupsRequest;
  if (auto valid = client::validate(config); !valid) return valid.error();
  config.client_id = client::choose_client_id(config, "admin");
  auto network = client::NetworkClient::open(config, client::Logger(config, config.client_id), {});
  if (!network) return network.error();
  client::Operation operation(**network, config, wait, "describe application " + id);
  return operation.retry([&]() -> Result<Group> {
    auto group = operation.ask(operation.find_coordinator(id), Request{.groups = {id}}, &Request::Response::groups);
    if (group && group->group_state == "Dead") return client::refusal(ErrorCode::group_id_not_found);
    return group;
  });
}

Result<ApplicationDescription::Thread> read_thread(const Member& member, const protocol::ParseLimit& limit) {
  constexpr std::string_view client_suffix = "-consumer";
  ApplicationDescription::Thread thread{.name = member.client_id};
  if (thread.name.ends_with(client_suffix)) thread.name.resize(thread.name.size() - client_suffix.size());

  const auto assignment = protocol::read_assignment(member.member_assignment, limit);
  if (!assignment) return assignment.error();
  for (const auto& topic : assignment->assigned_partitions) {
    for (const std::int32_t index : topic.partitions) thread.partitions.push_back({topic.topic, index});
  }
  std::ranges::sort(thread.partitions);
  // The leader has left this member out.
  if (assignment->user_data.value_or("").empty()) return thread;

  const auto metadata = decode_assignment_metadata(assignment->user_data, limit);
  if (!metadata) return metadata.error();
  std::vector<AssignedTask> tasks = known_tasks(metadata->tasks);
  std::ranges::sort(tasks);
  for (const auto& [id, role] : tasks) {
    (role == TaskRole::active ? thread.active_tasks : thread.standby_tasks).push_back(id);
  }
  return thread;
}

Result<void> add_member(const Member& member, const protocol::ParseLimit& limit, Instances& instances) {
  const auto subscription = protocol::read_subscription(member.member_metadata, limit);
  if (!subscription) return subscription.error();
  const auto metadata = decode_subscription_metadata(subscription->user_data, limit);
  if (!metadata) return metadata.error();
  auto thread = read_thread(member, limit);
  if (!thread) return thread.error();

  ApplicationDescription::Instance& instance = instances[metadata->process_id];
  instance.process_id = metadata->process_id;
  instance.host = member.client_host;
  instance.application_server = metadata->endpoint;
  instance.threads.push_back(std::move(*thread));
  return {};
}

}  // namespace

Result<ApplicationDescription> describe_application(const ClientConfig& config, const std::string& application_id,
                                                    const Wait& wait) {
  const auto group = ask_coordinator(config, application_id, wait);
  if (!group) return group.error();
  ApplicationDescription description{.group_state = group->group_state};
  if (group->group_state != "Stable") return description;
  if (group->protocol_data != group_protocol_name) {
    return Error(ErrorCode::inconsistent_group_protocol,
                 fmt::format("the members of the group '{}' are not Weir Streams instances: their assignor is '{}'",
                             application_id, group->protocol_data));
  }

  Instances instances;
  for (const Member& member : group->members) {
    if (auto added = add_member(member, protocol::member_limit(config.group_member_max_bytes), instances); !added) {
      return added.error().with_context("cannot read the metadata of member " + member.member_id);
    }
  }
  for (auto& [process_id, instance] : instances) {
    std::ranges::sort(instance.threads, {}, &ApplicationDescription::Thread::name);
    description.instances.push_back(std::move(instance));
  }
  return description;
}

}  // namespace weir::streams
