#include "tools/cli/admin/groups.hpp"

#include <stdexcept>

#include "tools/cli/admin/lag.hpp"

namespace weir::cli {
namespace {

Report group_report(Session& session, const std::string& id) {
  const GroupDescription group = session.admin().describe_group(id, session.wait()).value();
  GroupLag::Owners owners;
  for (const MemberDescription& member : group.members) {
    for (const TopicPartition& partition : member.assignment) owners[partition] = member.member_id;
  }
  const GroupLag lag(session, id, owners);

  Table members{"members", {"member", "instance_id", "client_id", "host", "partitions", "lag"}};
  for (const MemberDescription& member : group.members) {
    members.rows.push_back({member.member_id, cell_of(member.group_instance_id), member.client_id, member.host,
                            std::ssize(member.assignment), lag.sum(member.assignment)});
  }
  return {.fields = {{"group", id},
                     {"type", group.type},
                     {"state", group.state},
                     {"assignor", unless_empty(group.assignor)},
                     {"coordinator", group.coordinator},
                     {"lag", lag.total()}},
          .tables = {members, lag.table("member")}};
}

}  // namespace

void list_groups(Session& session) {
  Table table{"groups", {"group", "type", "protocol_type", "state"}};
  for (const GroupListing& group : session.admin().list_groups(session.wait()).value()) {
    table.rows.push_back({group.group_id, group.type, unless_empty(group.protocol_type), group.state});
  }
  session.print({.tables = {table}});
}

void describe_group(Session& session, const std::string& group) {
  session.watch([&] { return group_report(session, group); });
}

void reset_group(Session& session, const std::string& group, const std::vector<std::string>& topics,
                 const ResetTarget& target) {
  GroupReset reset(session, group);
  const std::vector<std::string> chosen = topics.empty() ? reset.committed_topics() : topics;
  if (chosen.empty()) {
    throw std::invalid_argument("the group '" + group + "' has no committed offsets: name its topics with -t");
  }
  reset.plan(chosen, target);
  session.carry_out({.fields = {{"group", group}}, .tables = {reset.table()}}, [&] { reset.execute(); });
}

}  // namespace weir::cli
