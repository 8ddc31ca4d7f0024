#include <algorithm>
#include <memory>

#include <weir/partition_assignor.hpp>

#include "testing/src/cluster/coordinators/consumer_group.hpp"

namespace weir::testing::model {

void ConsumerGroup::refresh(bool members_changed) {
  if (!members_changed && topics_version_ == controller_.topics_version()) return;
  topics_version_ = controller_.topics_version();
  std::map<std::string, TopicShape> topics;
  for (const auto& [id, member] : members_) {
    for (const std::string& name : topics_of(member)) {
      const Topic& topic = *controller_.find(name);
      topics[name] = {topic.id, static_cast<std::int32_t>(topic.partitions.size())};
    }
  }
  if (members_changed || topics != topics_) ++epoch_;
  topics_ = std::move(topics);
}

std::vector<std::string> ConsumerGroup::topics_of(const Member& member) const {
  std::vector<std::string> names;
  if (member.pattern) {
    for (const auto& [name, topic] : controller_.topics()) {
      if (member.topics.contains(name) || member.pattern->matches(name)) names.push_back(name);
    }
  } else {
    for (const std::string& name : member.topics) {
      if (controller_.find(name) != nullptr) names.push_back(name);
    }
  }
  return names;
}

std::string ConsumerGroup::preferred_assignor() const {
  const auto votes_for = [&](const char* name) {
    return std::ranges::count_if(members_, [&](const auto& each) { return each.second.assignor == name; });
  };
  return votes_for("range") > votes_for("uniform") ? "range" : "uniform";
}

Result<void> ConsumerGroup::assign() {
  if (target_epoch_ == epoch_) return {};
  const auto assignor = preferred_assignor() == "range" ? range_assignor() : sticky_assignor();
  std::vector<GroupMember> roster;
  for (const auto& [id, member] : members_) {
    // The sticky assignor learns a member's last target as it would on that member.
    Assignment last;
    for (const auto& [topic_id, index] : member.target) {
      if (const Topic* topic = controller_.find(topic_id)) last.partitions.push_back({topic->name, index});
    }
    assignor->on_assignment(last, {.generation_id = target_epoch_});
    Subscription& subscription = roster.emplace_back(GroupMember{id, member.instance_id}).subscription;
    subscription.topics = topics_of(member);
    subscription.user_data = assignor->subscription_user_data(subscription.topics);
  }
  PartitionCounts counts;
  for (const auto& [name, shape] : topics_) counts[name] = shape.partitions;
  auto targets = assignor->assign(counts, roster);
  if (!targets) return Error(ErrorCode::unknown_server_error, targets.error().cause());

  for (auto& [id, member] : members_) {
    member.target.clear();
    for (const TopicPartition& partition : (*targets)[id].partitions) {
      member.target.emplace(topics_.at(partition.topic).id, partition.partition);
    }
  }
  target_epoch_ = epoch_;
  return {};
}

bool ConsumerGroup::reconcile(Member& member, const std::optional<std::set<Share>>& owned) {
  const auto may_own_any = [&](const Holdings& holdings) {
    return std::ranges::any_of(holdings, [&](const auto& held) { return !owned || owned->contains(held.first); });
  };
  const auto release = [&] {
    for (const auto& [share, since] : std::exchange(member.revoking, {})) held_.erase(share);
    member.revocation.stop();
  };
  if (may_own_any(member.revoking)) return false;
  if (member.revoking.empty() && !member.is_waiting && member.epoch == target_epoch_) return false;
  release();

  for (auto held = member.assigned.begin(); held != member.assigned.end();) {
    const auto current = held++;
    if (!member.target.contains(current->first)) member.revoking.insert(member.assigned.extract(current));
  }
  bool has_changed = !member.revoking.empty();
  member.previous_epoch = member.epoch;
  member.is_waiting = false;
  // It stays in its epoch, and gets nothing new, until it has given those up.
  if (may_own_any(member.revoking)) {
    member.revocation.start_in(member.rebalance_timeout);
    return true;
  }
  release();

  member.epoch = target_epoch_;
  for (const Share& share : member.target) {
    if (held_.insert(share).second) {
      member.assigned[share] = target_epoch_;
      has_changed = true;
    } else if (!member.assigned.contains(share)) {
      member.is_waiting = true;
    }
  }
  return has_changed;
}

}  // namespace weir::testing::model
