#include <algorithm>
#include <chrono>
#include <utility>

#include "testing/src/cluster/coordinators/classic_group.hpp"

namespace weir::testing::model {
namespace {

using protocol::JoinGroupRequest;
using protocol::JoinGroupResponse;

constexpr protocol::Version first_with_invitations = 4;
constexpr protocol::Version first_with_skipping = 9;
/// A newcomer cannot heartbeat while its join is parked, and may have given up.
constexpr std::chrono::minutes newcomer_timeout{5};

bool is_same_protocol(const JoinGroupRequest::Protocol& a, const JoinGroupRequest::Protocol& b) {
  return a.name == b.name && a.metadata == b.metadata;
}

}  // namespace

void ClassicGroup::join(Call& call, const JoinGroupRequest& request) {
  if (!accepts(request)) {
    call.reply.send(
        JoinGroupResponse{.error_code = ErrorCode::inconsistent_group_protocol, .member_id = request.member_id});
  } else if (request.member_id.empty()) {
    join_first(call, request);
  } else {
    join_again(call, request);
  }
}

void ClassicGroup::join_first(Call& call, const JoinGroupRequest& request) {
  const std::optional<std::string>& instance_id = request.group_instance_id;
  std::string id = instance_id.value_or(std::string(call.client_id)) + "-" + to_string(context_.new_id());
  if (instance_id && ids_of_instances_.contains(*instance_id)) return replace_static(std::move(id), call, request);
  if (instance_id || call.version < first_with_invitations) return join_as_new(std::move(id), call, request);

  const auto withdraw = [this, id] {
    invited_.erase(id);
    if (state_ == State::preparing) rebalance();
  };
  invited_.try_emplace(id, context_.agenda, withdraw).first->second.start_in(Millis(request.session_timeout_ms));
  call.reply.send(JoinGroupResponse{.error_code = ErrorCode::member_id_required, .member_id = id});
}

void ClassicGroup::join_again(Call& call, const JoinGroupRequest& request) {
  if (!request.group_instance_id && invited_.erase(request.member_id) > 0) {
    return join_as_new(request.member_id, call, request);
  }
  if (const ErrorCode error = check_member(request.member_id, request.group_instance_id); error != ErrorCode::none) {
    return call.reply.send(JoinGroupResponse{.error_code = error, .member_id = request.member_id});
  }
  Member& member = members_.at(request.member_id);
  // One that only missed its answer gets it again. But a stable group's leader rejoins to have a rebalance.
  const bool may_repeat = state_ == State::completing || (state_ == State::stable && member.id != generation_.leader);
  if (may_repeat && std::ranges::equal(member.protocols, request.protocols, is_same_protocol)) {
    return call.reply.send(join_response(member));
  }
  await_generation(member, call, request);
  rebalance();
}

void ClassicGroup::join_as_new(std::string id, Call& call, const JoinGroupRequest& request) {
  if (members_.empty()) generation_.protocol_type = request.protocol_type;
  Member& member = add({std::move(id), request.group_instance_id, std::string(call.client_id)});
  member.is_new = true;
  member.session.start_in(newcomer_timeout);
  has_newcomer_ = true;
  await_generation(member, call, request);
  rebalance();
}

void ClassicGroup::replace_static(std::string id, Call& call, const JoinGroupRequest& request) {
  const std::string old_id = ids_of_instances_.at(*request.group_instance_id);
  const std::string old_leader = generation_.leader;
  const Profile& old = members_.at(old_id);
  Profile profile{std::move(id), old.instance_id, std::string(call.client_id)};
  profile.assignment = old.assignment;
  remove(old_id, ErrorCode::fenced_instance_id);
  Member& member = add(std::move(profile));
  if (old_leader == old_id) generation_.leader = member.id;
  await_generation(member, call, request);
  member.session.start_in(member.session_timeout);
  if (state_ != State::stable || choose_protocol() != generation_.protocol) return rebalance();

  store();
  JoinGroupResponse response = join_response(member);
  if (call.version >= first_with_skipping) {
    response.skip_assignment = member.id == generation_.leader;
  } else {
    // A client that took itself for the leader would assign, which a stable group ignores.
    response.leader = old_leader;
    response.members.clear();
  }
  --joined_;
  member.joining.send(response);
}

void ClassicGroup::await_generation(Member& member, Call& call, const JoinGroupRequest& request) {
  member.protocols = request.protocols;
  member.session_timeout = Millis(request.session_timeout_ms);
  member.rebalance_timeout = call.version == 0 ? member.session_timeout : Millis(request.rebalance_timeout_ms);
  if (!member.joining) ++joined_;
  member.joining = std::move(call.reply);
}

bool ClassicGroup::accepts(const JoinGroupRequest& request) const {
  if (state_ == State::empty) return true;
  return request.protocol_type == generation_.protocol_type &&
         std::ranges::any_of(request.protocols, [&](const auto& each) { return all_support(each.name); });
}

bool ClassicGroup::all_support(const std::string& name) const {
  return std::ranges::all_of(members_, [&](const auto& each) { return each.second.metadata(name) != nullptr; });
}

std::string ClassicGroup::choose_protocol() const {
  std::map<std::string, int> votes;
  for (const auto& offered : members_.begin()->second.protocols) {
    if (all_support(offered.name)) votes[offered.name] = 0;
  }
  for (const auto& [id, member] : members_) {
    ++votes[std::ranges::find_if(member.protocols, [&](const auto& each) { return votes.contains(each.name); })->name];
  }
  return std::ranges::max_element(votes, {}, [](const auto& each) { return each.second; })->first;
}

JoinGroupResponse ClassicGroup::join_response(const Member& member) const {
  JoinGroupResponse response{.generation_id = generation_.number,
                             .protocol_type = generation_.protocol_type,
                             .protocol_name = generation_.protocol,
                             .leader = generation_.leader,
                             .member_id = member.id};
  if (member.id != generation_.leader) return response;
  for (const auto& [id, other] : members_) {
    response.members.push_back({id, other.instance_id, *other.metadata(generation_.protocol)});
  }
  return response;
}

void ClassicGroup::rebalance() {
  if (state_ == State::empty) {
    gathering_ends_ = context_.agenda.in(rebalance_timeout());
    has_newcomer_ = false;
    phase_.start_in(Millis(context_.settings.initial_rebalance_delay_ms));
  } else if (state_ != State::preparing) {
    answer_syncs(ErrorCode::rebalance_in_progress);
    unsynced_.clear();
    phase_.start_in(rebalance_timeout());
  }
  state_ = State::preparing;
  if (!gathering_ends_ && joined_ == members_.size() && invited_.empty()) complete_join();
}

void ClassicGroup::on_phase_timeout() {
  if (state_ != State::preparing) {
    for (const std::string& id : std::exchange(unsynced_, {})) remove(id, ErrorCode::unknown_member_id);
    return rebalance();
  }
  if (gathering_ends_ && std::exchange(has_newcomer_, false)) {
    const Millis delay(context_.settings.initial_rebalance_delay_ms);
    return phase_.start_at(std::min(context_.agenda.in(delay), *gathering_ends_));
  }
  complete_join();
}

void ClassicGroup::complete_join() {
  phase_.stop();
  gathering_ends_.reset();
  std::vector<std::string> absent;
  for (const auto& [id, member] : members_) {
    if (!member.joining && !member.instance_id) absent.push_back(id);
  }
  for (const std::string& id : absent) remove(id, ErrorCode::unknown_member_id);
  if (members_.empty()) {
    state_ = State::empty;
    generation_ = {generation_.number + 1, generation_.protocol_type};
    return store();
  }
  // Static members stay until their sessions end, but one that is absent cannot lead.
  if (joined_ == 0) return phase_.start_in(std::max(rebalance_timeout(), Millis(1)));
  if (!members_.at(generation_.leader).joining) {
    generation_.leader = std::ranges::find_if(members_, [](const auto& each) { return !!each.second.joining; })->first;
  }

  state_ = State::completing;
  ++generation_.number;
  generation_.protocol = choose_protocol();
  for (auto& [id, member] : members_) {
    member.joining.send(join_response(member));
    member.is_new = false;
    member.session.start_in(member.session_timeout);
    unsynced_.insert(id);
  }
  joined_ = 0;
  phase_.start_in(rebalance_timeout());
}

Millis ClassicGroup::rebalance_timeout() const {
  Millis longest{0};
  for (const auto& [id, member] : members_) longest = std::max(longest, member.rebalance_timeout);
  return longest;
}

}  // namespace weir::testing::model
