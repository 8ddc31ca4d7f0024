#include "streams/src/group/classic/group_round.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "streams/src/group/classic/host_directory.hpp"
#include "streams/src/ports/group_participant.hpp"

namespace weir::streams {

GroupRound::GroupRound(std::span<const GroupMember> members, const TaskLookup& lookup, const client::Logger& log,
                       const protocol::ParseLimit& limit)
    : lookup_(lookup) {
  for (const GroupMember& joined : members) {
    Member& member = members_[joined.member_id];
    member.joined = &joined;
    if (auto request = decode_subscription_metadata(joined.subscription.user_data, limit)) {
      member.answer.incarnation = request->incarnation;
      member.answer.endpoint = request->endpoint;
      member.request = std::move(*request);
    } else {
      log.warn("leaving out the member {}, whose subscription cannot be read: {}", joined.member_id,
               request.error().cause());
      set_error(member.answer, Error(ErrorCode::assignment_failed, request.error().cause())
                                   .with_context("the group's leader cannot read this member's subscription"));
    }
    record_ownership(member);
  }
}

void GroupRound::record_ownership(const Member& member) {
  const Subscription& subscription = member.joined->subscription;
  for (const TopicPartition& partition : subscription.owned_partitions) {
    const auto task = lookup_.task_of(partition);
    if (!task) continue;
    Owners& owners = owners_[*task];
    if (owners.members.empty() || subscription.generation_id > owners.generation) {
      owners = {.generation = subscription.generation_id, .members = {&member}};
    } else if (subscription.generation_id == owners.generation && owners.members.back() != &member) {
      owners.members.push_back(&member);
    }
  }
}

bool GroupRound::is_free_for(const TaskId& task, const Member& member) const {
  const auto owners = owners_.find(task);
  return owners == owners_.end() || (owners->second.members.size() == 1 && owners->second.members[0] == &member);
}

bool GroupRound::asks_for_shutdown(const Member& member) {
  return member.request && static_cast<MemberError>(member.request->error) == MemberError::shutdown_requested;
}

std::optional<Uuid> GroupRound::shutdown_requester() const {
  for (const auto& [id, member] : members_) {
    if (asks_for_shutdown(member)) return member.request->process_id;
  }
  return std::nullopt;
}

std::vector<const GroupRound::Member*> GroupRound::newest_first() const {
  std::vector<const Member*> sorted;
  for (const auto& [id, member] : members_) {
    if (member.request) sorted.push_back(&member);
  }
  std::ranges::sort(sorted, {}, [](const Member* member) {
    return std::pair(-std::int64_t{member->joined->subscription.generation_id},
                     std::string_view(member->joined->member_id));
  });
  return sorted;
}

std::map<const GroupRound::Member*, std::vector<AssignedTask>> GroupRound::previous_tasks() const {
  std::map<const Member*, std::vector<AssignedTask>> previous;
  std::set<TaskId> active;
  std::set<std::pair<TaskId, Uuid>> copies;
  const auto claim = [&](const Member* member, const AssignedTask& task) {
    if (task.role == TaskRole::active && !active.insert(task.id).second) return;
    if (copies.emplace(task.id, member->request->process_id).second) previous[member].push_back(task);
  };
  const std::vector<const Member*> members = newest_first();
  const auto claim_all = [&](std::vector<TaskEntry> SubscriptionMetadata::* entries, TaskRole role) {
    for (const Member* member : members) {
      for (const AssignedTask& task : known_tasks(*member->request.*entries)) {
        if (task.role == role) claim(member, task);
      }
    }
  };

  // Owning a task counts for more than having been promised it, and that for more than having once run it.
  for (const auto& [task, owners] : owners_) {
    if (owners.members[0]->request) claim(owners.members[0], {.id = task});
  }
  claim_all(&SubscriptionMetadata::promised_tasks, TaskRole::active);
  claim_all(&SubscriptionMetadata::tasks, TaskRole::active);
  claim_all(&SubscriptionMetadata::tasks, TaskRole::standby);
  for (auto& [member, tasks] : previous) std::ranges::sort(tasks);
  return previous;
}

OffsetSums GroupRound::offset_sums() const {
  OffsetSums sums;
  for (const auto& [id, member] : members_) {
    if (!member.request) continue;
    auto& of_instance = sums[member.request->process_id];
    for (const OffsetSumEntry& entry : member.request->offset_sums) {
      std::int64_t& sum = of_instance[{entry.subtopology, entry.partition}];
      sum = std::max(sum, entry.sum);
    }
  }
  return sums;
}

std::set<TaskId> GroupRound::owned_tasks() const {
  std::set<TaskId> tasks;
  for (const auto& [task, owners] : owners_) tasks.insert(task);
  return tasks;
}

std::vector<InstanceInfo> GroupRound::instances() const {
  auto previous = previous_tasks();
  std::map<Uuid, std::vector<ThreadInfo>> threads;
  for (const auto& [id, member] : members_) {
    if (!member.request) continue;
    threads[member.request->process_id].push_back({.member_id = id, .previous_tasks = std::move(previous[&member])});
  }
  std::vector<InstanceInfo> instances;
  instances.reserve(threads.size());
  for (auto& [process_id, its_threads] : threads) instances.push_back({process_id, std::move(its_threads)});
  return instances;
}

void GroupRound::hand_over(const std::vector<TaskInfo>& tasks, const TaskAssignment& target) {
  auto previous = previous_tasks();
  for (const auto& [member_id, assigned] : target.threads) {
    Member& member = members_.at(member_id);
    for (const AssignedTask& task : assigned) {
      if (task.role == TaskRole::standby) {
        member.answer.tasks.push_back(to_entry(task));
        continue;
      }
      if (!is_free_for(task.id, member)) {
        member.answer.promised_tasks.push_back(to_entry(task));
        // Its standby keeps up until the owner has let go.
        const AssignedTask standby{task.id, TaskRole::standby};
        if (std::ranges::binary_search(previous[&member], standby)) member.answer.tasks.push_back(to_entry(standby));
        continue;
      }
      const TaskInfo& info = *std::ranges::lower_bound(tasks, task.id, {}, &TaskInfo::id);
      member.answer.tasks.push_back(to_entry(task));
      member.partitions.insert(member.partitions.end(), info.partitions.begin(), info.partitions.end());
    }
  }
  publish_hosts(tasks, target);
}

void GroupRound::publish_hosts(const std::vector<TaskInfo>& tasks, const TaskAssignment& target) {
  std::map<Uuid, std::size_t> numbers;
  std::vector<Host> hosts;
  std::vector<Member*> recipients;
  for (auto& [id, member] : members_) {
    if (!member.request) continue;
    const auto [number, is_first] = numbers.try_emplace(member.request->process_id, hosts.size());
    if (is_first) {
      hosts.push_back({.endpoint = member.request->endpoint});
      recipients.push_back(&member);
    }
    if (const auto assigned = target.threads.find(id); assigned != target.threads.end()) {
      std::ranges::copy(assigned->second, std::back_inserter(hosts[number->second].tasks));
    }
  }
  std::vector<DirectoryEntry> directories = pack_directories(tasks, hosts);
  for (std::size_t i = 0; i < recipients.size(); ++i) recipients[i]->answer.directory = std::move(directories[i]);
}

void GroupRound::schedule_probe(const Uuid& incarnation, std::chrono::milliseconds delay) {
  for (auto& [id, member] : members_) {
    if (member.answer.incarnation == incarnation) member.answer.probing_rebalance_after_ms = delay.count();
  }
}

void GroupRound::postpone(const Uuid& incarnation) {
  auto previous = previous_tasks();
  for (auto& [id, member] : members_) {
    if (!member.request) continue;
    std::set<TaskId> kept;
    for (const TopicPartition& partition : member.joined->subscription.owned_partitions) {
      const auto task = lookup_.task_of(partition);
      if (!task || !is_free_for(*task, member)) continue;
      member.partitions.push_back(partition);
      if (kept.insert(*task).second) member.answer.tasks.push_back(to_entry({.id = *task}));
    }
    for (const AssignedTask& task : previous[&member]) {
      if (task.role == TaskRole::standby) member.answer.tasks.push_back(to_entry(task));
    }
    member.answer.promised_tasks = member.request->promised_tasks;
    member.answer.follow_up_rebalance = member.request->incarnation == incarnation;
  }
}

void GroupRound::fail(const Error& error) {
  // A member that leaves starts a rebalance, which can keep this round's answers from the others. So one that asks for
  // a shutdown is told last, and its request stands until they have gone.
  const bool all_ask = std::ranges::all_of(members_, [](const auto& entry) { return asks_for_shutdown(entry.second); });
  for (auto& [id, member] : members_) {
    if (all_ask || !asks_for_shutdown(member)) set_error(member.answer, error);
  }
}

GroupAssignment GroupRound::finish() && {
  GroupAssignment result;
  for (auto& [id, member] : members_) {
    std::vector<TopicPartition>& partitions = member.partitions;
    std::ranges::sort(partitions);
    member.answer.releases_partitions = !std::ranges::all_of(
        member.joined->subscription.owned_partitions,
        [&](const TopicPartition& owned) { return std::ranges::binary_search(partitions, owned); });
    result[id] = {.partitions = std::move(partitions), .user_data = encode_metadata(member.answer)};
  }
  return result;
}

}  // namespace weir::streams
