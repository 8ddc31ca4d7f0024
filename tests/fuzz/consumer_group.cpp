#include <array>
#include <set>

#include "consumer/src/group/assignors.hpp"
#include "protocol/src/messages/consumer_protocol.hpp"
#include "tests/fuzz/target.hpp"

namespace weir::fuzz {
namespace {

using consumer::Assignors;

constexpr std::array standard_assignors{range_assignor, round_robin_assignor, sticky_assignor,
                                        cooperative_sticky_assignor};
constexpr std::size_t max_members = 4;

Assignors only(const AssignorFactory& factory) {
  return Assignors::create({.partition_assignment_strategy = {factory}}).value();
}

/// The input is an assignor and the members' subscriptions. The first is also read as an assignment.
void lead_consumer_group(std::string_view input) {
  const auto factory = standard_assignors[take_choice(input, standard_assignors.size())];
  consumer::Elected elected{factory()->name()};
  do {
    elected.members.push_back({std::to_string(elected.members.size()), {}, std::string(take_message(input))});
  } while (!input.empty() && elected.members.size() < max_members);

  Assignors assignors = only(factory);
  if (const auto assignment = assignors.read_assignment(elected.members.front().metadata)) {
    assignors.announce(elected.protocol, *assignment, {}).value();
  }
  // No member, however odd, may keep the group from getting an assignment.
  const auto members = assignors.read_members(elected, {});
  const auto decision = assignors.assign(elected.protocol, {{"a", 3}, {"b", 2}}, members).value();
  std::set<TopicPartition> given;
  for (const auto& share : decision.encoded) {
    for (const TopicPartition& partition : assignors.read_assignment(share.assignment).value().partitions) {
      invariant(given.insert(partition).second, "no partition is assigned twice");
    }
  }
}

Inputs consumer_group_seeds() {
  Inputs seeds{choice(2) + protocol::write_assignment({{{"a", {0, 1}}, {"b", {1}}}, "data"}).value()};
  for (std::size_t index = 0; index < standard_assignors.size(); ++index) {
    const auto assignor = standard_assignors[index]();
    const auto subscription = [&](std::int32_t owned, std::int32_t generation, protocol::Version version) {
      assignor->on_assignment({.partitions = {{"a", owned}}}, {.generation_id = generation});
      return protocol::write_subscription(
                 {{"a", "b"}, assignor->subscription_user_data({}), {{"a", {owned}}}, generation, "rack"}, version)
          .value();
    };
    for (protocol::Version version = 0; version <= 3; ++version) {
      seeds.push_back(choice(index) + subscription(0, 5, version) + separator + subscription(1, 5, 3));
      seeds.push_back(choice(index) + subscription(0, 5, version) + separator + subscription(0, 4, 3));
    }
  }
  return seeds;
}

}  // namespace

constinit const Target consumer_group_target{"consumer_group", lead_consumer_group, consumer_group_seeds};

}  // namespace weir::fuzz
