#include "testing/src/cluster/coordinators/consumer_group.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "testing/src/cluster/base/channel.hpp"

namespace weir::testing::model {
namespace {

Error bad_heartbeat(const char* cause) { return {ErrorCode::invalid_request, cause}; }

std::pair<Uuid, std::int32_t> share_in(const std::pair<Uuid, std::int32_t>& share) { return share; }
std::pair<Uuid, std::int32_t> share_in(const std::pair<const std::pair<Uuid, std::int32_t>, std::int32_t>& held) {
  return held.first;
}

template <class Entry>
std::vector<Entry> by_topic_id(const auto& shares) {
  std::vector<Entry> entries;
  for (const auto& each : shares) {
    const auto [topic_id, index] = share_in(each);
    if (entries.empty() || entries.back().topic_id != topic_id) entries.push_back({.topic_id = topic_id});
    entries.back().partitions.push_back(index);
  }
  return entries;
}

}  // namespace

Result<void> ConsumerGroup::check(const Request& request) {
  if (request.group_id.empty()) return bad_heartbeat("the group id is empty");
  if (request.member_id.empty()) return bad_heartbeat("the member id is empty");
  if (request.instance_id == "" || request.rack_id == "") return bad_heartbeat("an instance id or rack is empty");
  if (request.member_epoch < Request::absence_epoch) return bad_heartbeat("the member epoch is below -2");
  if (request.member_epoch == Request::absence_epoch && !request.instance_id) {
    return bad_heartbeat("only a static member leaves with epoch -2");
  }
  if (request.member_epoch == Request::join_epoch) {
    if (request.rebalance_timeout_ms == -1) return bad_heartbeat("a join needs a rebalance timeout");
    if (!request.topic_partitions || !request.topic_partitions->empty()) {
      return bad_heartbeat("a join needs an empty list of partitions");
    }
    if (!request.subscribed_topic_names && !request.subscribed_topic_regex) {
      return bad_heartbeat("a join needs a subscription");
    }
  }
  if (const auto& name = request.server_assignor; name && *name != "uniform" && *name != "range") {
    return Error(ErrorCode::unsupported_assignor, fmt::format("the assignors are uniform and range, not {}", *name));
  }
  if (const auto& text = request.subscribed_topic_regex; text && !text->empty()) {
    if (const auto pattern = consumer::TopicPattern::compile(*text); !pattern) return pattern.error();
  }
  return {};
}

std::string ConsumerGroup::state_name() const {
  if (members_.empty()) return "Empty";
  if (epoch_ > target_epoch_) return "Assigning";
  const auto has_arrived = [&](const auto& each) {
    const Member& member = each.second;
    return member.epoch == target_epoch_ && member.revoking.empty() && !member.is_waiting;
  };
  return std::ranges::all_of(members_, has_arrived) ? "Stable" : "Reconciling";
}

void ConsumerGroup::describe(protocol::ConsumerGroupDescribeResponse::Group& out) const {
  using Described = protocol::ConsumerGroupDescribeResponse;
  const auto with_names = [&](const auto& shares) {
    Described::Assignment named;
    for (Described::Topic& entry : by_topic_id<Described::Topic>(shares)) {
      const Topic* topic = controller_.find(entry.topic_id);
      if (topic != nullptr) named.topic_partitions.push_back({topic->id, topic->name, std::move(entry.partitions)});
    }
    return named;
  };
  out.group_state = state_name();
  out.group_epoch = epoch_;
  out.assignment_epoch = target_epoch_;
  out.assignor_name = preferred_assignor();
  for (const auto& [id, member] : members_) {
    out.members.push_back({.member_id = id,
                           .instance_id = member.instance_id,
                           .rack_id = member.rack,
                           .member_epoch = member.epoch,
                           .client_id = member.client_id,
                           .client_host = std::string(client_host),
                           .subscribed_topic_names = {member.topics.begin(), member.topics.end()},
                           .subscribed_topic_regex = member.pattern ? member.pattern->text() : "",
                           .assignment = with_names(member.assigned),
                           .target_assignment = with_names(member.target),
                           .member_type = 1});
  }
}

Result<ConsumerGroup::Response> ConsumerGroup::heartbeat(const Request& request, std::string_view client_id) {
  if (request.member_epoch < 0) return leave(request);
  const bool joins = request.member_epoch == Request::join_epoch;
  const std::size_t count = members_.size();
  const Result<Member*> found = joins ? enter(request) : find(request.member_id, request.instance_id);
  if (!found) return found.error();
  Member& member = **found;

  std::optional<std::set<Share>> owned;
  if (request.topic_partitions) {
    owned.emplace();
    for (const auto& topic : *request.topic_partitions) {
      for (const std::int32_t index : topic.partitions) owned->emplace(topic.topic_id, index);
    }
  }
  if (!joins && request.member_epoch != member.epoch) {
    // One that has missed an answer may go on, if it holds nothing that it should not.
    const auto is_assigned = [&](const Share& share) { return member.assigned.contains(share); };
    if (request.member_epoch > member.epoch || request.member_epoch != member.previous_epoch || !owned ||
        !std::ranges::all_of(*owned, is_assigned)) {
      return Error(ErrorCode::fenced_member_epoch,
                   fmt::format("the member is at epoch {}, not {}", member.epoch, request.member_epoch));
    }
  }

  member.session.start_in(Millis(context_.settings.consumer_session_timeout_ms));
  const bool has_resubscribed = update(member, request, client_id);
  refresh(has_resubscribed || members_.size() != count);
  if (const Result<void> assigned = assign(); !assigned) return assigned.error();
  const bool has_changed = reconcile(member, owned);

  Response response{.member_id = request.member_id,
                    .member_epoch = member.epoch,
                    .heartbeat_interval_ms = context_.settings.consumer_heartbeat_interval_ms};
  const bool is_full =
      request.rebalance_timeout_ms != -1 && owned && (request.subscribed_topic_names || request.subscribed_topic_regex);
  if (is_full || has_changed) response.assignment = Response::Assignment{by_topic_id<Response::Topic>(member.assigned)};
  return response;
}

Result<ConsumerGroup::Response> ConsumerGroup::leave(const Request& request) {
  const Result<Member*> found = find(request.member_id, request.instance_id);
  if (!found) return found.error();
  if (request.member_epoch == Request::absence_epoch) {
    Member& member = **found;
    member.epoch = Request::absence_epoch;
    for (const auto& [share, since] : std::exchange(member.revoking, {})) held_.erase(share);
    for (auto& [share, since] : member.assigned) since = 0;
    member.revocation.stop();
  } else {
    remove(request.member_id);
  }
  return Response{.member_id = request.member_id, .member_epoch = request.member_epoch};
}

ErrorCode ConsumerGroup::remove_member(const std::string& id, const std::optional<std::string>& instance_id) {
  const bool is_by_instance = id.empty() && instance_id && ids_of_instances_.contains(*instance_id);
  const std::string leaver = is_by_instance ? ids_of_instances_.at(*instance_id) : id;
  if (const Result<Member*> found = find(leaver, instance_id); !found) return found.error().code();
  remove(leaver);
  return ErrorCode::none;
}

ErrorCode ConsumerGroup::admit_commit(const Committer& committer, std::span<const NewOffset> offsets) const {
  if (committer.generation < 0 && members_.empty()) return ErrorCode::none;
  if (committer.producer_id && !committer.claims_membership()) return ErrorCode::none;
  const auto found = members_.find(committer.member_id);
  if (found == members_.end()) return ErrorCode::unknown_member_id;
  if (!committer.producer_id && !committer.knows_epochs) return ErrorCode::unsupported_version;

  // An older epoch is good for the partitions that the member has held since then (KIP-1251).
  const Member& member = found->second;
  const auto has_held = [&](const NewOffset& offset) {
    const Share share{offset.topic_id, offset.partition.partition};
    const Holdings& holdings = member.assigned.contains(share) ? member.assigned : member.revoking;
    return holdings.contains(share) && holdings.at(share) <= committer.generation;
  };
  if (committer.generation == member.epoch ||
      (committer.generation < member.epoch && std::ranges::all_of(offsets, has_held))) {
    return ErrorCode::none;
  }
  return committer.knows_epochs ? ErrorCode::stale_member_epoch : ErrorCode::illegal_generation;
}

ErrorCode ConsumerGroup::admit_fetch(const std::optional<std::string>& id, std::int32_t epoch) const {
  if (!id && epoch < 0) return ErrorCode::none;
  const auto found = members_.find(id.value_or(""));
  if (found == members_.end()) return ErrorCode::unknown_member_id;
  return found->second.epoch == epoch ? ErrorCode::none : ErrorCode::stale_member_epoch;
}

void ConsumerGroup::unload() {
  for (auto& [id, member] : members_) {
    member.session.stop();
    member.revocation.stop();
  }
}

void ConsumerGroup::load(Time ready) {
  for (auto& [id, member] : members_) {
    member.session.start_at(client::after(ready, Millis(context_.settings.consumer_session_timeout_ms)));
    if (!member.revoking.empty()) member.revocation.start_at(client::after(ready, member.rebalance_timeout));
  }
}

Result<ConsumerGroup::Member*> ConsumerGroup::find(const std::string& id,
                                                   const std::optional<std::string>& instance_id) {
  if (instance_id) {
    const auto holder = ids_of_instances_.find(*instance_id);
    if (holder == ids_of_instances_.end()) return Error(ErrorCode::unknown_member_id, "no member has that instance id");
    if (holder->second != id) return Error(ErrorCode::fenced_instance_id, "another member has that instance id");
  }
  const auto found = members_.find(id);
  if (found == members_.end()) return Error(ErrorCode::unknown_member_id, "the group has no such member");
  return &found->second;
}

Result<ConsumerGroup::Member*> ConsumerGroup::enter(const Request& request) {
  const std::string& id = request.member_id;
  const auto holder = request.instance_id ? ids_of_instances_.find(*request.instance_id) : ids_of_instances_.end();
  if (holder == ids_of_instances_.end()) {
    if (!members_.contains(id)) return &add(id, {.instance_id = request.instance_id});
    if (!request.instance_id) return &members_.at(id);
    return Error(ErrorCode::fenced_instance_id, "the member has another instance id");
  }
  const Profile& absent = members_.at(holder->second);
  if (absent.epoch != Request::absence_epoch || (holder->second != id && members_.contains(id))) {
    return Error(ErrorCode::unreleased_instance_id, "the member with that instance id has not left");
  }
  Profile profile = absent;
  profile.epoch = profile.previous_epoch = 0;
  members_.erase(holder->second);
  return &add(id, std::move(profile));
}

ConsumerGroup::Member& ConsumerGroup::add(const std::string& id, Profile profile) {
  if (profile.instance_id) ids_of_instances_[*profile.instance_id] = id;
  return members_.try_emplace(id, std::move(profile), context_.agenda, [this, id] { remove(id); }).first->second;
}

void ConsumerGroup::remove(const std::string& id) {
  const Member& member = members_.at(id);
  for (const auto& [share, since] : member.assigned) held_.erase(share);
  for (const auto& [share, since] : member.revoking) held_.erase(share);
  if (member.instance_id) ids_of_instances_.erase(*member.instance_id);
  members_.erase(id);
  refresh(true);
}

bool ConsumerGroup::update(Member& member, const Request& request, std::string_view client_id) {
  member.client_id = client_id;
  if (request.rack_id) member.rack = request.rack_id;
  if (request.rebalance_timeout_ms != -1) member.rebalance_timeout = Millis(request.rebalance_timeout_ms);
  if (request.server_assignor) member.assignor = request.server_assignor;
  bool has_changed = false;
  if (const auto& names = request.subscribed_topic_names) {
    std::set<std::string> topics(names->begin(), names->end());
    has_changed = topics != member.topics;
    member.topics = std::move(topics);
  }
  if (const auto& text = request.subscribed_topic_regex;
      text && *text != (member.pattern ? member.pattern->text() : "")) {
    member.pattern.reset();
    if (!text->empty()) member.pattern = consumer::TopicPattern::compile(*text).value();
    has_changed = true;
  }
  return has_changed;
}

}  // namespace weir::testing::model
