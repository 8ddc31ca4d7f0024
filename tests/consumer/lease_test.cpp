#include <memory>

#include "consumer/src/group/classic_membership.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "tests/consumer/stepping.hpp"

namespace weir::consumer::lease_test {
namespace {

using namespace std::chrono_literals;
using protocol::HeartbeatRequest;
using State = detail::Lease::State;

/// A stable member with a session of 10 s, which it joined at this moment.
struct LeasedMember : test::Stepping {
  LeasedMember() {
    committer.set_member(membership);
    machines = {&lookup, &committer, &membership};
    join();
    next<protocol::FindCoordinatorRequest>().reply(
        {.coordinators = {{.key = "g", .node_id = 1, .host = "127.0.0.1", .port = 9000}}}, now);
    next<protocol::JoinGroupRequest>().reply({.generation_id = 1, .leader = "other", .member_id = "me"}, now);
    CHECK(lease->state() == State::ended);
    next<protocol::SyncGroupRequest>().reply({}, now);
  }

  void join() { membership.handle(Join{seen, {{"range", "subscription"}}, "a test"}, now); }

  void answer_heartbeat(ErrorCode code) {
    pass(config.heartbeat_interval);
    next<HeartbeatRequest>().reply({.error_code = code}, now);
  }

  ConsumerConfig config{.group_id = "g", .session_timeout = 10s, .heartbeat_interval = 1s, .max_poll_interval = 30s};
  EventNumber seen = 0;
  /// What the machines' own clock has missed.
  client::Millis suspended{0};
  std::shared_ptr<detail::Lease> lease = std::make_shared<detail::Lease>([this] { return now + suspended; });
  client::CoordinatorLookup lookup{client::CoordinatorType::group, "g", config.client};
  OffsetCommitter committer{config, lookup};
  ClassicMembership membership{
      config, {}, lookup, committer, {[this](const GroupEvent& event) { seen = event.number; }, [this] { return now; }},
      lease};
};

TEST_CASE_METHOD(LeasedMember, "a lease lasts for nine tenths of a session after the last confirmed heartbeat left") {
  pass(1s);
  auto heartbeat = next<HeartbeatRequest>();
  suspended = 8s;
  CHECK(lease->state() == State::lapsed);
  heartbeat.reply({}, now);
  CHECK(lease->is_held());
  suspended = 9s;
  CHECK(lease->state() == State::lapsed);
  answer_heartbeat(ErrorCode::coordinator_load_in_progress);
  CHECK(lease->state() == State::lapsed);
  answer_heartbeat(ErrorCode::none);
  CHECK(lease->is_held());
}

TEST_CASE_METHOD(LeasedMember, "a lease ends with the membership") {
  REQUIRE(lease->is_held());
  SECTION("the member is dropped") { answer_heartbeat(ErrorCode::unknown_member_id); }
  SECTION("it leaves") { membership.handle(Leave{.deadline = now + 1s}, now); }
  CHECK(lease->state() == State::ended);
}

TEST_CASE_METHOD(LeasedMember, "heartbeats keep a lease through a rebalance for as long as that waits for anyone") {
  answer_heartbeat(ErrorCode::rebalance_in_progress);
  if (GENERATE(false, true)) {
    join();
    CHECK(next<protocol::JoinGroupRequest>()->member_id == "me");
  }
  for (int second = 2; second < 27; ++second) answer_heartbeat(ErrorCode::rebalance_in_progress);
  CHECK(lease->is_held());
  answer_heartbeat(ErrorCode::rebalance_in_progress);
  CHECK(lease->state() == State::lapsed);
}

}  // namespace
}  // namespace weir::consumer::lease_test
