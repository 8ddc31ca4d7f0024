#include <chrono>

#include "consumer/src/group/consumer_membership.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "tests/consumer/stepping.hpp"

namespace weir::consumer {

TEST_CASE_METHOD(test::Stepping, "a long backoff delays a join, but not a member's next heartbeat") {
  using namespace std::chrono_literals;
  using Beat = protocol::ConsumerGroupHeartbeatRequest;
  const ConsumerConfig config{.client = {.retry_backoff = 60s, .retry_backoff_max = 60s},
                              .group_id = "g",
                              .group_protocol = GroupProtocol::consumer};
  client::CoordinatorLookup lookup(client::CoordinatorType::group, "g", config.client);
  const OffsetCommitter committer(config, lookup);
  ConsumerMembership membership(config, {}, lookup, committer, {[](const GroupEvent&) {}, [this] { return now; }},
                                "me");
  machines = {&lookup, &membership};
  membership.handle(Subscribe{0, {"t"}}, now);
  next<protocol::FindCoordinatorRequest>().reply(
      {.coordinators = {{.key = "g", .node_id = 1, .host = "127.0.0.1", .port = 9000}}}, now);

  next<Beat>().reply({.error_code = ErrorCode::coordinator_load_in_progress}, now);
  pass(40s);
  CHECK_FALSE(sends<Beat>());
  pass(20s);
  next<Beat>().reply({.member_epoch = 1, .heartbeat_interval_ms = 2000}, now);

  pass(2s);
  next<Beat>().reply({.error_code = ErrorCode::coordinator_load_in_progress}, now);
  pass(1999ms);
  CHECK_FALSE(sends<Beat>());
  pass(1ms);
  CHECK(sends<Beat>());
}

}  // namespace weir::consumer
