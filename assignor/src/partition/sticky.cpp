#include <map>

#include <weir/partition_assignor.hpp>

#include "assignor/src/partition/roster.hpp"
#include "assignor/src/partition/sticky_plan.hpp"
#include "protocol/src/buffer.hpp"
#include "protocol/src/limits.hpp"
#include "protocol/src/wire/reader.hpp"
#include "protocol/src/wire/writer.hpp"

namespace weir {
namespace assignor {
namespace {

using protocol::Buffer;
using protocol::Reader;
using protocol::Writer;

// User data has no version. For "sticky" it is an array of topics, each with an array of partitions, and then the
// generation, which old clients leave out. For "cooperative-sticky" it is the generation alone.

std::optional<std::string> write_claim(const Claim& claim) {
  std::map<std::string_view, std::vector<std::int32_t>> by_topic;
  for (const auto& [topic, partition] : claim.partitions) by_topic[topic].push_back(partition);
  Buffer bytes;
  Writer out(bytes);
  out.write_count(by_topic.size());
  for (const auto& [topic, partitions] : by_topic) {
    out.write_string(topic);
    out.write_count(partitions.size());
    for (const std::int32_t partition : partitions) out.write_int32(partition);
  }
  out.write_int32(claim.generation);
  if (out.failed()) return std::nullopt;
  return std::string(bytes.view());
}

std::int32_t read_generation(std::string_view bytes) {
  Reader in(bytes);
  const std::int32_t generation = in.read_int32();
  return in.failed() ? -1 : generation;
}

/// Unreadable data claims nothing: one odd member must not stop the whole group.
Claim eager_claim(const Subscription& subscription) {
  if (!subscription.user_data) return {};
  Reader in(*subscription.user_data);
  Claim claim;
  std::size_t parsed_bytes = 0;
  for (std::size_t topics = in.read_count(); topics > 0 && !in.failed(); --topics) {
    const std::string_view topic = in.read_string();
    std::size_t partitions = in.read_count();
    parsed_bytes += partitions * (sizeof(TopicPartition) + topic.size());
    if (parsed_bytes > protocol::member_limit().bytes) return {};
    for (; partitions > 0 && !in.failed(); --partitions) {
      claim.partitions.push_back({std::string(topic), in.read_int32()});
    }
  }
  if (in.failed()) return {};
  claim.generation = read_generation(in.rest());
  return claim;
}

Claim cooperative_claim(const Subscription& subscription) {
  Claim claim{.partitions = subscription.owned_partitions, .generation = subscription.generation_id};
  // Subscriptions before version 2 have no generation of their own.
  if (claim.generation < 0 && subscription.user_data) claim.generation = read_generation(*subscription.user_data);
  return claim;
}

GroupAssignment assign_sticky(const PartitionCounts& topics, std::span<const GroupMember> members,
                              Claim (*claim_of)(const Subscription&), Handover handover) {
  const Roster roster = make_roster(topics, members);
  std::vector<Claim> claims;
  claims.reserve(roster.members.size());
  for (const GroupMember* member : roster.members) claims.push_back(claim_of(member->subscription));
  return to_assignment(roster, plan_sticky(roster, claims, handover));
}

class StickyAssignor final : public PartitionAssignor {
 public:
  std::string name() const override { return "sticky"; }

  std::optional<std::string> subscription_user_data(const std::vector<std::string>& /*topics*/) override {
    return user_data_;
  }

  Result<GroupAssignment> assign(const PartitionCounts& topics, std::span<const GroupMember> members) override {
    return assign_sticky(topics, members, eager_claim, Handover::at_once);
  }

  void on_assignment(const Assignment& assignment, const GroupMetadata& group) override {
    user_data_ = write_claim({.partitions = assignment.partitions, .generation = group.generation_id});
  }

 private:
  std::optional<std::string> user_data_;
};

class CooperativeStickyAssignor final : public PartitionAssignor {
 public:
  std::string name() const override { return "cooperative-sticky"; }
  bool is_cooperative() const override { return true; }

  std::optional<std::string> subscription_user_data(const std::vector<std::string>& /*topics*/) override {
    Buffer bytes;
    Writer(bytes).write_int32(generation_);
    return std::string(bytes.view());
  }

  Result<GroupAssignment> assign(const PartitionCounts& topics, std::span<const GroupMember> members) override {
    return assign_sticky(topics, members, cooperative_claim, Handover::after_revocation);
  }

  void on_assignment(const Assignment& /*assignment*/, const GroupMetadata& group) override {
    generation_ = group.generation_id;
  }

 private:
  std::int32_t generation_ = -1;
};

}  // namespace
}  // namespace assignor

std::unique_ptr<PartitionAssignor> sticky_assignor() { return std::make_unique<assignor::StickyAssignor>(); }

std::unique_ptr<PartitionAssignor> cooperative_sticky_assignor() {
  return std::make_unique<assignor::CooperativeStickyAssignor>();
}

}  // namespace weir
