#include <deque>

#include "consumer/src/group/assignment_basis.hpp"
#include "consumer/src/group/classic_membership.hpp"
#include "consumer/src/group/committed_offset_reader.hpp"
#include "consumer/src/group/first_committer.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "protocol/src/messages/leave_group.hpp"
#include "tests/consumer/stepping.hpp"

namespace weir::consumer {
namespace {

using namespace std::chrono_literals;
using namespace protocol;
using enum ErrorCode;
using State = ClassicMembership::State;
using test::mentions;

const TopicPartition t0{"t", 0};
const TopicPartition t1{"t", 1};

struct Group : test::Stepping {
  explicit Group(std::optional<std::string> instance_id = {})
      : config{.group_id = "g", .group_instance_id = std::move(instance_id)} {
    committer.set_member(membership);
    machines = {&lookup, &committer, &reader, &membership};
  }

  void find_coordinator(client::NodeId node = 1, ErrorCode code = none) {
    next<FindCoordinatorRequest>().reply(
        {.coordinators = {{.key = "g", .node_id = node, .host = "127.0.0.1", .port = 9000, .error_code = code}}}, now);
  }

  void ask_to_join() { membership.handle(Join{seen, {{"range", "subscription"}}, "a test"}, now); }

  void answer_join(std::int32_t generation, const std::string& leader = "other") {
    next<JoinGroupRequest>().reply(
        {.generation_id = generation, .protocol_name = "range", .leader = leader, .member_id = "me"}, now);
  }

  void become_stable() {
    ask_to_join();
    find_coordinator();
    answer_join(1);
    next<SyncGroupRequest>().reply({.assignment = "share"}, now);
    member = event<Assigned>().group;
  }

  void answer_heartbeat(ErrorCode code) {
    pass(config.heartbeat_interval);
    next<HeartbeatRequest>().reply({.error_code = code}, now);
  }

  template <class Event>
  Event event() {
    REQUIRE(!events.empty());
    const GroupEvent first = events.front();
    events.pop_front();
    seen = first.number;
    REQUIRE(std::holds_alternative<Event>(first.what));
    return std::get<Event>(first.what);
  }

  void commit(std::int64_t offset, bool retry) {
    committer.handle({{{t0, {offset, 4}}},
                      member,
                      now + 10s,
                      retry,
                      [this](Result<void> result) { outcomes.push_back(std::move(result)); }},
                     now);
  }

  void answer_commit(ErrorCode code) {
    next<OffsetCommitRequest>().reply({.topics = {{.name = "t", .partitions = {{0, code}}}}}, now);
  }

  void ask_committed() {
    reader.handle({{t0, t1},
                   now + 10s,
                   [this](const auto& some) {
                     for (const auto& one : some) answers.insert(one);
                   }},
                  now);
  }

  void answer_committed(std::vector<OffsetFetchResponse::Partition> partitions) {
    next<OffsetFetchRequest>().reply({.groups = {{.topics = {{.name = "t", .partitions = std::move(partitions)}}}}},
                                     now);
  }

  ConsumerConfig config;
  std::deque<GroupEvent> events;
  EventNumber seen = 0;
  std::optional<client::Time> last_poll;
  GroupMetadata member;
  std::vector<Result<void>> outcomes;
  std::map<TopicPartition, Result<CommittedOffset>> answers;

  client::CoordinatorLookup lookup{client::CoordinatorType::group, "g", config.client};
  OffsetCommitter committer{config, lookup};
  CommittedOffsetReader reader{config, lookup, committer};
  ClassicMembership membership{
      config,
      {},
      lookup,
      committer,
      {[this](GroupEvent next) { events.push_back(std::move(next)); }, [this] { return last_poll.value_or(now); }}};
};

TEST_CASE_METHOD(Group, "a first join waits for the coordinator and repeats at once with the id it is given") {
  ask_to_join();
  find_coordinator(-1, coordinator_not_available);
  pass(200ms);
  find_coordinator();
  auto first = next<JoinGroupRequest>();
  CHECK(first->member_id.empty());
  CHECK(first.route().lane == client::Lane::coordinator);
  CHECK(first.route().timeout == config.max_poll_interval + 5s);
  first.reply({.error_code = member_id_required, .member_id = "me"}, now);
  CHECK(next<JoinGroupRequest>()->member_id == "me");

  pass(100s);
  CHECK(outbox.empty());
  CHECK(events.empty());
}

TEST_CASE_METHOD(Group, "a leader heartbeats while its assignor works, and then syncs") {
  ask_to_join();
  find_coordinator();
  answer_join(1, "me");
  CHECK(event<Elected>().protocol == "range");
  answer_heartbeat(none);
  answer_heartbeat(rebalance_in_progress);
  CHECK(membership.state() == State::assigning);

  membership.handle(Sync{seen, {{"me", "share"}}}, now);
  auto sync = next<SyncGroupRequest>();
  CHECK(sync->assignments.size() == 1);
  sync.reply({.assignment = "share"}, now);
  CHECK(event<Assigned>().is_leader);
}

TEST_CASE_METHOD(Group, "membership survives a coordinator that moves, loads or disconnects") {
  become_stable();
  answer_heartbeat(not_coordinator);
  pass(1s);
  find_coordinator(2);
  auto heartbeat = next<HeartbeatRequest>();
  CHECK(heartbeat.route().node == 2);
  heartbeat.reply({.error_code = coordinator_load_in_progress}, now);
  pass(1s);
  CHECK(!sends<FindCoordinatorRequest>());
  next<HeartbeatRequest>().disconnect(now);
  pass(2s);
  find_coordinator(3);
  CHECK(next<HeartbeatRequest>()->generation_id == 1);
  CHECK(events.empty());
}

TEST_CASE_METHOD(Group, "a heartbeat's error decides what the member keeps") {
  become_stable();
  std::string kept_id = "me";
  SECTION("a rebalance keeps the partitions, and heartbeats go on until the application joins") {
    answer_heartbeat(rebalance_in_progress);
    event<RejoinNeeded>();
    answer_heartbeat(rebalance_in_progress);
    CHECK(events.empty());
  }
  SECTION("an illegal generation keeps the id") {
    answer_heartbeat(illegal_generation);
    CHECK(!event<Lost>().is_refusal);
  }
  SECTION("an unknown member keeps nothing") {
    answer_heartbeat(unknown_member_id);
    CHECK(!event<Lost>().is_refusal);
    kept_id = "";
  }
  CHECK(!sends<JoinGroupRequest>());
  ask_to_join();
  CHECK(next<JoinGroupRequest>()->member_id == kept_id);
}

TEST_CASE_METHOD(Group, "the answer to a heartbeat of an older generation is ignored") {
  become_stable();
  pass(config.heartbeat_interval);
  auto old = next<HeartbeatRequest>();
  ask_to_join();
  answer_join(2);
  next<SyncGroupRequest>().reply({}, now);
  event<Assigned>();
  old.reply({.error_code = illegal_generation}, now);
  CHECK(membership.state() == State::stable);
}

TEST_CASE_METHOD(Group, "a join that crosses a loss is dropped, since it claims the lost partitions") {
  become_stable();
  answer_heartbeat(unknown_member_id);
  ask_to_join();
  CHECK(!sends<JoinGroupRequest>());
}

TEST_CASE_METHOD(Group, "a failed sync asks for a fresh subscription") {
  ask_to_join();
  find_coordinator();
  answer_join(1);
  next<SyncGroupRequest>().reply({.error_code = GENERATE(rebalance_in_progress, not_coordinator)}, now);
  event<RejoinNeeded>();
}

TEST_CASE("a member that stops polling loses its partitions, and leaves unless it is static") {
  const bool is_static = GENERATE(false, true);
  Group group(is_static ? std::optional<std::string>("host-1") : std::nullopt);
  group.config.max_poll_interval = 10s;
  group.become_stable();
  group.last_poll = group.now;
  for (int beat = 0; beat < 3; ++beat) group.answer_heartbeat(none);
  CHECK(group.events.empty());

  group.pass(1s);
  CHECK_THAT(group.event<Lost>().cause.message(), mentions("max.poll.interval.ms=10000"));
  CHECK(group.sends<LeaveGroupRequest>() == !is_static);
  group.pass(60s);
  CHECK(!group.sends<HeartbeatRequest>());
}

TEST_CASE("a fenced static member never joins again") {
  Group group("host-1");
  group.become_stable();
  group.pass(3s);
  auto heartbeat = group.next<HeartbeatRequest>();
  CHECK(heartbeat->group_instance_id == "host-1");
  heartbeat.reply({.error_code = fenced_instance_id}, group.now);
  CHECK_THAT(group.event<Lost>().cause.message(), mentions("group.instance.id 'host-1'"));
  group.ask_to_join();
  CHECK(!group.sends<JoinGroupRequest>());
}

TEST_CASE("a static member that is fenced before its id is stored joins again, but not for ever") {
  Group group("host-1");
  group.ask_to_join();
  group.find_coordinator();
  for (int round = 0; round < 4; ++round) {
    group.answer_join(round + 1);
    group.next<SyncGroupRequest>().reply({.error_code = fenced_instance_id}, group.now);
    CHECK(group.event<Lost>().cause.code() == (round < 3 ? unknown_member_id : fenced_instance_id));
    group.ask_to_join();
  }
  CHECK(!group.sends<JoinGroupRequest>());
}

TEST_CASE("a static member's own unanswered join excuses one fencing") {
  Group group("host-1");
  group.ask_to_join();
  group.find_coordinator();
  group.next<JoinGroupRequest>().fail(Error(network_error, "the connection broke"), group.now);
  group.pass(2s);
  group.find_coordinator();
  for (const ErrorCode expected : {unknown_member_id, fenced_instance_id}) {
    group.answer_join(1);
    group.next<SyncGroupRequest>().reply({}, group.now);
    group.event<Assigned>();
    group.answer_heartbeat(fenced_instance_id);
    CHECK(group.event<Lost>().cause.code() == expected);
    group.ask_to_join();
  }
}

TEST_CASE_METHOD(Group, "a refusal of the coordinator lookup is reported") {
  ask_to_join();
  find_coordinator(-1, group_authorization_failed);
  step();
  CHECK(event<Lost>().is_refusal);
}

TEST_CASE_METHOD(Group, "leaving during the first join gives back the id that is on its way") {
  ask_to_join();
  find_coordinator();
  auto join = next<JoinGroupRequest>();
  bool has_left = false;
  membership.handle(Leave{"closing", now + 5s, [&] { has_left = true; }}, now);
  event<Left>();
  join.reply({.error_code = member_id_required, .member_id = "me"}, now);

  auto leave = next<LeaveGroupRequest>();
  CHECK(leave->members.at(0).member_id == "me");
  CHECK(leave.route().lane == client::Lane::control);
  CHECK(!has_left);
  leave.reply({}, now);
  CHECK(has_left);
  CHECK(!sends<JoinGroupRequest>());
}

TEST_CASE_METHOD(Group, "commits go out in order, and before the next join") {
  become_stable();
  commit(5, true);
  commit(6, false);
  commit(7, false);
  ask_to_join();
  answer_commit(request_timed_out);
  CHECK(!sends<OffsetCommitRequest>());
  pass(200ms);
  find_coordinator();

  auto retried = next<OffsetCommitRequest>();
  CHECK(retried->topics.at(0).partitions.at(0).committed_offset == 5);
  CHECK(retried->topics.at(0).partitions.at(0).committed_leader_epoch == 4);
  retried.reply({.topics = {{.name = "t", .partitions = {{0, none}}}}}, now);
  auto merged = next<OffsetCommitRequest>();
  CHECK(merged->topics.at(0).partitions.at(0).committed_offset == 7);
  CHECK(!sends<JoinGroupRequest>());
  merged.reply({.topics = {{.name = "t", .partitions = {{0, none}}}}}, now);
  CHECK(sends<JoinGroupRequest>());
  REQUIRE(outcomes.size() == 3);
  CHECK(std::ranges::all_of(outcomes, &Result<void>::has_value));
}

TEST_CASE_METHOD(Group, "a commit shares its connection with no request that could hold it up") {
  become_stable();
  commit(5, false);
  const auto request = next<OffsetCommitRequest>();
  CHECK(request.route().lane != client::Lane::coordinator);
  CHECK(request.route().lane != client::Lane::control);
}

TEST_CASE_METHOD(Group, "a commit that has timed out but may still be stored holds up lookups and the next join") {
  become_stable();
  commit(5, true);
  auto late = next<OffsetCommitRequest>();
  ask_to_join();
  pass(11s);
  ask_committed();
  CHECK(!sends<JoinGroupRequest>());
  CHECK(!sends<OffsetFetchRequest>());
  late.reply({.topics = {{.name = "t", .partitions = {{0, none}}}}}, now);
  CHECK(sends<JoinGroupRequest>());
  CHECK(sends<OffsetFetchRequest>());
  REQUIRE(outcomes.size() == 1);
  CHECK(outcomes[0].error().code() == timed_out);
}

TEST_CASE_METHOD(Group, "a commit that fails") {
  become_stable();
  SECTION("is not tried again if it is asynchronous") {
    commit(5, false);
    answer_commit(coordinator_load_in_progress);
    pass(2s);
    CHECK(outcomes.at(0).error().code() == coordinator_load_in_progress);
  }
  SECTION("names its last obstacle at the deadline") {
    commit(5, true);
    answer_commit(unknown_topic_or_partition);
    pass(1s);
    auto unanswered = next<OffsetCommitRequest>();
    pass(10s);
    CHECK(outcomes.at(0).error().code() == timed_out);
    CHECK_THAT(outcomes.at(0).error().message(), mentions("UNKNOWN_TOPIC_OR_PARTITION"));
  }
  SECTION("by being left out of the answer is no success") {
    commit(5, true);
    next<OffsetCommitRequest>().reply({}, now);
    CHECK(outcomes.at(0).error().code() == malformed_response);
  }
  SECTION("in a rebalance forces a rejoin") {
    commit(5, true);
    answer_commit(rebalance_in_progress);
    CHECK(outcomes.at(0).error().recovery() == Recovery::retry);
    event<RejoinNeeded>();
  }
  SECTION("for its generation loses the partitions") {
    commit(5, true);
    answer_commit(illegal_generation);
    CHECK(outcomes.at(0).error().recovery() == Recovery::fatal);
    event<Lost>();
  }
  CHECK(!sends<OffsetCommitRequest>());
}

TEST_CASE_METHOD(Group, "a commit names its topics by id where it can, and soon gives up on one that is gone") {
  become_stable();
  const Uuid id{{7}};
  const ErrorCode code = GENERATE(unknown_topic_id, unknown_topic_or_partition);
  committer.handle({{{t0, {5}}},
                    member,
                    now + 60s,
                    true,
                    [&](Result<void> result) { outcomes.push_back(std::move(result)); },
                    {{"t", id}}},
                   now);
  for (int attempt = 0; attempt < 10 && outcomes.empty(); ++attempt) {
    pass(1s);
    auto request = next<OffsetCommitRequest>();
    CHECK((request.route().versions.contains(10) && request->topics.at(0).topic_id == id));
    request.reply({.topics = {{.topic_id = id, .partitions = {{0, code}}}}}, now);
  }
  CHECK(outcomes.at(0).error().code() == code);
  commit(5, true);
  CHECK(next<OffsetCommitRequest>().route().versions.max == 9);
}

TEST_CASE_METHOD(Group, "a missing partition is waited for briefly, and only once") {
  become_stable();
  for (const int requests : {3, 1}) {
    commit(5, true);
    for (int request = 0; request < requests; ++request) {
      answer_commit(unknown_topic_or_partition);
      pass(300ms);
    }
    CHECK(!sends<OffsetCommitRequest>());
    CHECK(outcomes.back().error().code() == unknown_topic_or_partition);
  }
}

TEST_CASE_METHOD(Group, "a first commit replaces no offset") {
  become_stable();
  std::optional<Result<Offsets>> standing;
  FirstCommitter first(reader, committer);
  first.handle(
      {{{t0, {5}}, {t1, {6}}}, {}, member, now + 10s, [&](Result<Offsets> result) { standing = std::move(result); }},
      now);
  SECTION("that another member has committed") {
    answer_committed({{.partition_index = 0, .committed_offset = -1}, {.partition_index = 1, .committed_offset = 2}});
    auto request = next<OffsetCommitRequest>();
    CHECK(request->topics.at(0).partitions.size() == 1);
    request.reply({.topics = {{.name = "t", .partitions = {{0, none}}}}}, now);
    CHECK((standing.value()->at(t0).offset == 5 && standing.value()->at(t1).offset == 2));
  }
  SECTION("that this one commits meanwhile") {
    step();
    commit(9, false);
    answer_committed({{.partition_index = 0, .committed_offset = -1}, {.partition_index = 1, .committed_offset = -1}});
    answer_commit(none);
    CHECK(standing.value().error().recovery() == Recovery::retry);
  }
  CHECK(!sends<OffsetCommitRequest>());
}

TEST_CASE_METHOD(Group, "committed offsets are read after earlier commits, and only once they are stable") {
  become_stable();
  commit(5, false);
  ask_committed();
  CHECK(!sends<OffsetFetchRequest>());
  answer_commit(none);

  answer_committed({{.partition_index = 0, .committed_offset = 0},
                    {.partition_index = 1, .committed_offset = -1, .error_code = unstable_offset_commit}});
  CHECK(answers.at(t0).value()->offset == 0);
  CHECK(!answers.contains(t1));

  pass(200ms);
  auto again = next<OffsetFetchRequest>();
  CHECK(again->require_stable);
  again.reply({.topics = {{.name = "t", .partitions = {{.partition_index = 1, .committed_offset = -1}}}}}, now);
  CHECK(!answers.at(t1).value().has_value());
}

TEST_CASE_METHOD(Group, "a partition that the coordinator leaves out never reads as having no offset") {
  ask_committed();
  find_coordinator();
  answer_committed({{.partition_index = 0, .error_code = topic_authorization_failed}});
  pass(11s);
  CHECK(answers.at(t0).error().code() == topic_authorization_failed);
  CHECK(answers.at(t1).error().code() == timed_out);
}

TEST_CASE("a leader notices topics that appear, grow or vanish, but not those its assignor created") {
  const GroupAssignment assignment{{"me", {.partitions = {{"a", 0}, {"made", 2}}}}};
  AssignmentBasis basis({"a", "later", "made"}, {{"a", 1}}, assignment);
  CHECK(!basis.find_change({{"a", 1}}));
  CHECK(!basis.find_change({{"a", 1}, {"made", 3}, {"unrelated", 1}}));
  CHECK(basis.find_change({{"a", 1}}) == "topic 'made' went from 3 to 0 partitions");
  CHECK(basis.find_change({{"a", 2}, {"made", 3}}));
  CHECK(basis.find_change({{"a", 1}, {"later", 1}, {"made", 3}}));
}

}  // namespace
}  // namespace weir::consumer
