#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "streams/src/group/classic/streams_partition_assignor.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {

struct FakeTopicAdmin final : streams::TopicAdmin {
  PartitionCounts topics;
  std::vector<NewTopic> created;
  std::optional<Error> lookup_error;
  /// The others are empty.
  streams::OffsetRanges ranges;
  std::optional<Error> offsets_error;
  /// The topics on which each group has offsets.
  std::map<std::string, std::set<std::string>> groups;
  /// Runs instead of creating a topic.
  std::function<Result<void>(const NewTopic&)> on_create;

  Result<std::optional<std::int32_t>> partition_count(const std::string& topic) override {
    if (lookup_error) return *lookup_error;
    if (!topics.contains(topic)) return std::nullopt;
    return topics.at(topic);
  }

  Result<void> create(const NewTopic& topic) override {
    if (on_create) return on_create(topic);
    topics[topic.name] = topic.partitions;
    created.push_back(topic);
    return {};
  }

  Result<streams::OffsetRanges> offset_ranges(const std::vector<TopicPartition>& partitions) override {
    if (offsets_error) return *offsets_error;
    streams::OffsetRanges found;
    for (const TopicPartition& partition : partitions) found[partition] = ranges[partition];
    return found;
  }

  Result<PartitionCounts> all_topics() override { return topics; }

  Result<std::set<std::string>> group_ids() override {
    std::set<std::string> ids;
    for (const auto& [id, committed] : groups) ids.insert(id);
    return ids;
  }

  Result<std::set<std::string>> committed_topics(const std::string& group_id) override { return groups[group_id]; }
};

struct ScriptedAssignor final : streams::TaskAssignor {
  std::function<Result<streams::TaskAssignment>(const streams::ApplicationState&)> script;
  Result<streams::TaskAssignment> assign(const streams::ApplicationState& state) const override {
    return script(state);
  }
};

/// A stream thread with its cooperative consumer.
struct FakeMember final : streams::GroupParticipant {
  FakeMember(std::string member_id, std::uint8_t process, const streams::AssignorSettings& settings,
             streams::TopicAdmin& admin)
      : id(std::move(member_id)), report{.process_id = {{process}}}, assignor(settings, *this, admin) {}

  streams::ThreadReport prepare_join() override { return report; }

  void on_assignment(streams::ThreadAssignment assignment) override {
    told = std::move(assignment);
    report.tasks.clear();
    for (const auto& task : told.tasks) report.tasks.push_back({task.id, streams::TaskRole::active});
    for (const auto& task : told.standby_tasks) report.tasks.push_back({task, streams::TaskRole::standby});
  }

  GroupMember join() {
    return {.member_id = id,
            .subscription = {.user_data = tamper(*assignor.subscription_user_data({})),
                             .owned_partitions = owned,
                             .generation_id = generation}};
  }

  /// Returns whether it will rejoin.
  bool sync(const Assignment& assignment, std::int32_t new_generation) {
    const bool revoked = !std::ranges::includes(assignment.partitions, owned);
    received = assignment;
    owned = assignment.partitions;
    generation = new_generation;
    assignor.on_assignment(assignment, {.member_id = id});
    return revoked || told.follow_up_rebalance;
  }

  std::string id;
  streams::ThreadReport report;
  streams::StreamsPartitionAssignor assignor;
  std::function<std::optional<std::string>(std::string)> tamper = [](std::string bytes) { return bytes; };
  std::vector<TopicPartition> owned;
  std::int32_t generation = -1;
  Assignment received;
  streams::ThreadAssignment told;
};

/// Plays the broker's part in a group's rebalances. The first member leads.
struct FakeGroup {
  streams::AssignorSettings settings;
  FakeTopicAdmin admin{};
  /// What the leader's consumer believes.
  PartitionCounts metadata{};
  std::list<FakeMember> members{};
  std::int32_t generation = 0;

  FakeMember& add(const std::string& id, std::uint8_t process) {
    return members.emplace_back(id, process, settings, admin);
  }

  /// Runs one round, in which no partition may go to two members or pass straight from one to another.
  /// Returns whether a member will start another.
  bool rebalance() {
    std::vector<GroupMember> joined;
    std::map<TopicPartition, std::string> holders;
    for (FakeMember& member : members) {
      joined.push_back(member.join());
      if (member.generation != generation) continue;
      for (const TopicPartition& partition : member.owned) holders[partition] = member.id;
    }
    const GroupAssignment assignment = members.front().assignor.assign(metadata, joined).value();
    ++generation;
    bool again = false;
    for (FakeMember& member : members) {
      again = member.sync(assignment.at(member.id), generation) || again;
      for (const TopicPartition& partition : member.owned) {
        REQUIRE(holders.emplace(partition, member.id).first->second == member.id);
      }
    }
    return again;
  }

  std::vector<std::size_t> task_counts() const {
    std::vector<std::size_t> counts;
    counts.reserve(members.size());
    for (const FakeMember& member : members) counts.push_back(member.told.tasks.size());
    return counts;
  }
};

}  // namespace weir::test
