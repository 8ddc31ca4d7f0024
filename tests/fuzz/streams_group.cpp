#include <algorithm>

#include "streams/src/group/checked_assignment.hpp"
#include "streams/src/group/classic/group_round.hpp"
#include "streams/src/group/classic/host_directory.hpp"
#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

using namespace streams;

constexpr std::size_t max_threads = 4;

/// Knows only the changelogs' offsets, or not even those.
class ChangelogAdmin final : public TopicAdmin {
 public:
  explicit ChangelogAdmin(bool answers) : answers_(answers) {}

  Result<OffsetRanges> offset_ranges(const std::vector<TopicPartition>& partitions) override {
    if (!answers_) return silence();
    OffsetRanges ranges;
    for (const TopicPartition& partition : partitions) ranges[partition] = {100, 50'000};
    return ranges;
  }

  Result<std::optional<std::int32_t>> partition_count(const std::string& /*topic*/) override { return silence(); }
  Result<void> create(const NewTopic& /*topic*/) override { return silence(); }
  Result<PartitionCounts> all_topics() override { return silence(); }
  Result<std::set<std::string>> group_ids() override { return silence(); }
  Result<std::set<std::string>> committed_topics(const std::string& /*group_id*/) override { return silence(); }

 private:
  static Error silence() { return {ErrorCode::timed_out, "no answer"}; }

  bool answers_;
};

/// No member, however odd, may keep the group from getting an assignment.
GroupAssignment lead_streams_group(const std::vector<GroupMember>& members, bool knows_offsets) {
  const TopologyLayout layout{{{.source_topics = {"in"}, .changelogs = {{"log"}}, .stateful = true}}};
  const TaskLookup lookup(layout);
  GroupRound round(members, lookup, {}, protocol::member_limit());
  ApplicationState state{.instances = round.instances(), .config = {.num_standby_replicas = 1}};
  for (std::int32_t number = 0; number < 4; ++number)
    state.tasks.push_back({{0, number}, {{"in", number}}, true, true});
  ChangelogAdmin admin(knows_offsets);
  measure_lags(state, round.offset_sums(), layout, admin, {});
  round.hand_over(state.tasks, checked_assignment(*default_task_assignor(), state).value());
  return std::move(round).finish();
}

bool read_streams_assignment(const std::optional<std::string>& bytes) {
  const auto metadata = decode_assignment_metadata(bytes);
  if (!metadata) return false;
  invariant(decode_assignment_metadata(encode_metadata(*metadata)).has_value(), "an assignment survives a round trip");
  if (error_of(*metadata) || !metadata->directory) return true;
  // Listing as many tasks as the default limit allows would take all of the fuzzer's time.
  return unpack_directory(*metadata->directory, protocol::member_limit(128 << 10)).has_value();
}

GroupMember leader() { return {"leader", {}, {.user_data = encode_metadata(SubscriptionMetadata{.endpoint = "a:1"})}}; }

/// The input is either an assignment, or the subscriptions of the leader's peers.
void read_streams_group(std::string_view input) {
  const std::size_t kind = take_choice(input, 3);
  if (kind == 0) return static_cast<void>(read_streams_assignment(std::string(input)));
  std::vector<GroupMember> members{leader()};
  while (!input.empty() && members.size() < max_threads) {
    const auto number = static_cast<std::int32_t>(members.size());
    members.push_back({std::to_string(number), {}, {{"in"}, std::string(take_message(input)), {{"in", number}}, 1}});
  }
  for (const auto& [member, assignment] : lead_streams_group(members, kind == 1)) {
    invariant(read_streams_assignment(assignment.user_data), "the leader's answers can be read");
  }
}

Inputs streams_group_seeds() {
  const auto subscription = [](std::uint8_t process, std::int32_t task) {
    return encode_metadata(SubscriptionMetadata{.process_id = {{process}},
                                                .tasks = {{0, task, 0}, {0, 0, 1}},
                                                .promised_tasks = {{0, 3, 0}},
                                                .offset_sums = {{0, task, running_offset_sum}, {0, 0, 45'000}},
                                                .endpoint = "b:2"});
  };
  const std::string peers = subscription(1, 1) + separator + subscription(2, 2) + separator + subscription(2, 3);
  Inputs seeds{choice(1) + peers, choice(2) + peers};
  const GroupMember peer{"peer", {}, {.user_data = subscription(1, 1)}};
  for (const auto& [member, assignment] : lead_streams_group({leader(), peer, {"unreadable"}}, true)) {
    seeds.push_back(choice(0) + *assignment.user_data);
  }
  return seeds;
}

}  // namespace

constinit const Target streams_group_target{"streams_group", read_streams_group, streams_group_seeds};

}  // namespace weir::fuzz
