#include "testing/src/cluster/coordinators/classic_group.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace weir::testing::model {

const std::string* ClassicGroup::Profile::metadata(const std::string& name) const {
  const auto found = std::ranges::find(protocols, name, &protocol::JoinGroupRequest::Protocol::name);
  return found == protocols.end() ? nullptr : &found->metadata;
}

ClassicGroup::ClassicGroup(Context& context)
    : context_(context), phase_(context.agenda, [this] { on_phase_timeout(); }) {}

std::string ClassicGroup::state_name() const {
  constexpr std::array names{"Empty", "PreparingRebalance", "CompletingRebalance", "Stable"};
  return names.at(static_cast<std::size_t>(state_));
}

void ClassicGroup::describe(protocol::DescribeGroupsResponse::Group& out) const {
  out.group_state = state_name();
  out.protocol_type = generation_.protocol_type;
  if (state_ == State::stable) out.protocol_data = generation_.protocol;
  for (const auto& [id, member] : members_) {
    out.members.push_back({id, member.instance_id, member.client_id, std::string(client_host)});
    if (state_ != State::stable) continue;
    out.members.back().member_metadata = *member.metadata(generation_.protocol);
    out.members.back().member_assignment = member.assignment;
  }
}

void ClassicGroup::sync(Reply& reply, const protocol::SyncGroupRequest& request) {
  ErrorCode error = check_generation(request.member_id, request.group_instance_id, request.generation_id);
  if (error == ErrorCode::none) {
    if (request.protocol_type.value_or(generation_.protocol_type) != generation_.protocol_type ||
        request.protocol_name.value_or(generation_.protocol) != generation_.protocol) {
      error = ErrorCode::inconsistent_group_protocol;
    } else if (state_ == State::preparing) {
      error = ErrorCode::rebalance_in_progress;
    }
  }
  if (error != ErrorCode::none) return reply.send(protocol::SyncGroupResponse{.error_code = error});

  Member& member = members_.at(request.member_id);
  unsynced_.erase(member.id);
  if (unsynced_.empty()) phase_.stop();
  if (state_ == State::stable) return reply.send(sync_response(member));
  member.syncing = std::move(reply);
  if (member.id != generation_.leader) return;

  for (auto& [id, each] : members_) each.assignment.clear();
  for (const auto& given : request.assignments) {
    if (const auto found = members_.find(given.member_id); found != members_.end()) {
      found->second.assignment = given.assignment;
    }
  }
  state_ = State::stable;
  store();
  answer_syncs(ErrorCode::none);
}

void ClassicGroup::answer_syncs(ErrorCode error) {
  for (auto& [id, member] : members_) {
    if (!member.syncing) continue;
    member.syncing.send(error == ErrorCode::none ? sync_response(member)
                                                 : protocol::SyncGroupResponse{.error_code = error});
    member.session.start_in(member.session_timeout);
  }
}

protocol::SyncGroupResponse ClassicGroup::sync_response(const Member& member) const {
  return {.protocol_type = generation_.protocol_type,
          .protocol_name = generation_.protocol,
          .assignment = member.assignment};
}

ErrorCode ClassicGroup::heartbeat(const protocol::HeartbeatRequest& request) {
  const ErrorCode error = check_generation(request.member_id, request.group_instance_id, request.generation_id);
  if (error != ErrorCode::none) return error;
  Member& member = members_.at(request.member_id);
  member.session.start_in(member.session_timeout);
  return state_ == State::preparing ? ErrorCode::rebalance_in_progress : ErrorCode::none;
}

void ClassicGroup::leave(std::vector<protocol::LeaveGroupResponse::Member>& leavers) {
  bool has_shrunk = false;
  for (auto& leaver : leavers) {
    std::string id = leaver.member_id;
    // An admin knows a static member only by its instance id.
    if (id.empty() && leaver.group_instance_id && ids_of_instances_.contains(*leaver.group_instance_id)) {
      id = ids_of_instances_.at(*leaver.group_instance_id);
    }
    if (invited_.erase(id) == 0) {
      leaver.error_code = check_member(id, leaver.group_instance_id);
      if (leaver.error_code != ErrorCode::none) continue;
      remove(id, ErrorCode::unknown_member_id);
    }
    has_shrunk = true;
  }
  if (has_shrunk && state_ != State::empty) rebalance();
}

ErrorCode ClassicGroup::admit_commit(const Committer& committer) {
  if (committer.generation < 0 && state_ == State::empty) return ErrorCode::none;
  if (!committer.claims_membership()) return committer.producer_id ? ErrorCode::none : ErrorCode::unknown_member_id;
  const ErrorCode error = check_generation(committer.member_id, committer.instance_id, committer.generation);
  if (error != ErrorCode::none || committer.producer_id) return error;
  if (state_ == State::completing) return ErrorCode::rebalance_in_progress;
  Member& member = members_.at(committer.member_id);
  member.session.start_in(member.session_timeout);
  return ErrorCode::none;
}

void ClassicGroup::unload() {
  while (!members_.empty()) remove(std::string(members_.begin()->first), ErrorCode::not_coordinator);
  invited_.clear();
  phase_.stop();
  gathering_ends_.reset();
  for (const Profile& profile : stored_members_) add(profile);
  generation_ = stored_generation_;
  state_ = members_.empty() ? State::empty : State::stable;
}

void ClassicGroup::load(Time ready) {
  for (auto& [id, member] : members_) member.session.start_at(client::after(ready, member.session_timeout));
}

ClassicGroup::Member& ClassicGroup::add(Profile profile) {
  const std::string id = profile.id;
  if (profile.instance_id) ids_of_instances_[*profile.instance_id] = id;
  if (members_.empty()) generation_.leader = id;
  return members_.try_emplace(id, std::move(profile), context_.agenda, [this, id] { expire(id); }).first->second;
}

void ClassicGroup::remove(const std::string& id, ErrorCode error) {
  Member& member = members_.at(id);
  if (member.joining) --joined_;
  member.joining.send(protocol::JoinGroupResponse{.error_code = error, .member_id = id});
  member.syncing.send(protocol::SyncGroupResponse{.error_code = error});
  if (member.instance_id) ids_of_instances_.erase(*member.instance_id);
  unsynced_.erase(id);
  members_.erase(id);
  if (generation_.leader == id) generation_.leader = members_.empty() ? "" : members_.begin()->first;
}

void ClassicGroup::expire(const std::string& id) {
  // One that waits for an answer cannot heartbeat. Its session starts again with the answer.
  if (const Member& member = members_.at(id); !member.is_new && (member.joining || member.syncing)) return;
  remove(id, ErrorCode::unknown_member_id);
  rebalance();
}

ErrorCode ClassicGroup::check_member(const std::string& id, const std::optional<std::string>& instance_id) const {
  if (instance_id) {
    const auto holder = ids_of_instances_.find(*instance_id);
    if (holder == ids_of_instances_.end()) return ErrorCode::unknown_member_id;
    if (holder->second != id) return ErrorCode::fenced_instance_id;
  }
  return members_.contains(id) ? ErrorCode::none : ErrorCode::unknown_member_id;
}

ErrorCode ClassicGroup::check_generation(const std::string& id, const std::optional<std::string>& instance_id,
                                         std::int32_t generation) const {
  const ErrorCode error = check_member(id, instance_id);
  return error == ErrorCode::none && generation != generation_.number ? ErrorCode::illegal_generation : error;
}

void ClassicGroup::store() {
  stored_generation_ = generation_;
  stored_members_.clear();
  for (const auto& [id, member] : members_) {
    Profile& stored = stored_members_.emplace_back(static_cast<const Profile&>(member));
    std::erase_if(stored.protocols, [&](const auto& each) { return each.name != generation_.protocol; });
  }
}

}  // namespace weir::testing::model
