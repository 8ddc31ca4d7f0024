#include "consumer/src/group/assignors.hpp"

#include "tests/support/catch.hpp"

namespace weir::consumer {
namespace {

TEST_CASE("an old client whose user data has the latest generation keeps what a stale member claims too") {
  const std::string generation_9("\0\0\0\x09", 4);
  const std::vector<GroupMember> members{{"old", {}, {{"t"}, generation_9, {{"t", 0}}, -1}},
                                         {"stale", {}, {{"t"}, {}, {{"t", 0}}, 3}}};
  Assignors assignors = Assignors::create({.partition_assignment_strategy = {cooperative_sticky_assignor}}).value();
  const auto decision = assignors.assign("cooperative-sticky", {{"t", 2}}, members).value();
  CHECK(decision.assignment.at("old").partitions == std::vector<TopicPartition>{{"t", 0}});
  CHECK(decision.assignment.at("stale").partitions == std::vector<TopicPartition>{{"t", 1}});
}

}  // namespace
}  // namespace weir::consumer
