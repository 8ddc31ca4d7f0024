#include <deque>

#include "consumer/src/group/consumer_membership.hpp"
#include "protocol/src/messages/find_coordinator.hpp"
#include "protocol/src/messages/metadata.hpp"
#include "tests/consumer/stepping.hpp"

namespace weir::consumer {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;
using Heartbeat = protocol::ConsumerGroupHeartbeatRequest;
using protocol::MetadataRequest;
using protocol::OffsetCommitRequest;
using Numbers = std::vector<std::int32_t>;
using Partitions = std::vector<TopicPartition>;

const Uuid topic_id{{1}};

struct Member : test::Stepping {
  explicit Member(std::optional<std::string> instance_id = {})
      : config{
            .group_id = "g", .group_instance_id = std::move(instance_id), .group_protocol = GroupProtocol::consumer} {
    committer.set_member(membership);
    machines = {&lookup, &committer, &membership};
    subscribe();
    find_coordinator();
  }

  void find_coordinator() {
    next<protocol::FindCoordinatorRequest>().reply(
        {.coordinators = {{.key = "g", .node_id = 1, .host = "127.0.0.1", .port = 9000}}}, now);
  }

  void subscribe() { membership.handle(Subscribe{seen, {"t"}}, now); }
  void acknowledge() { membership.handle(Acknowledge{seen}, now); }

  test::Sent<Heartbeat> beat() {
    if (!sends<Heartbeat>()) pass(2s);
    return next<Heartbeat>();
  }

  void answer(test::Sent<Heartbeat> heartbeat, std::int32_t epoch, std::optional<Numbers> assigned = {}) {
    Heartbeat::Response response{.member_epoch = epoch, .heartbeat_interval_ms = 2000};
    if (assigned) response.assignment = {{{topic_id, *assigned}}};
    heartbeat.reply(std::move(response), now);
  }

  void hold(const Numbers& numbers) {
    answer(beat(), 1, numbers);
    next<MetadataRequest>().reply({.topics = {{.name = "t", .topic_id = topic_id}}}, now);
    group = last_event<Target>().group;
    acknowledge();
    answer(next<Heartbeat>(), 1);
  }

  template <class Event>
  Event last_event() {
    step();
    REQUIRE(!events.empty());
    const GroupEvent last = std::exchange(events, {}).back();
    seen = last.number;
    REQUIRE(std::holds_alternative<Event>(last.what));
    return std::get<Event>(last.what);
  }

  static Numbers owned_in(const test::Sent<Heartbeat>& heartbeat) {
    const auto& topics = heartbeat->topic_partitions.value();
    return topics.empty() ? Numbers() : topics.at(0).partitions;
  }

  ConsumerConfig config;
  std::deque<GroupEvent> events;
  EventNumber seen = 0;
  GroupMetadata group;
  std::optional<client::Time> last_poll;
  client::CoordinatorLookup lookup{client::CoordinatorType::group, "g", config.client};
  OffsetCommitter committer{config, lookup};
  ConsumerMembership membership{
      config,
      {},
      lookup,
      committer,
      {[this](GroupEvent event) { events.push_back(std::move(event)); }, [this] { return last_poll.value_or(now); }},
      "me"};
};

TEST_CASE_METHOD(Member, "a join says everything, later heartbeats nothing, and one after a failure everything again") {
  auto join = next<Heartbeat>();
  CHECK((join->member_id == "me" && join->member_epoch == 0));
  CHECK(join->rebalance_timeout_ms == 300'000);
  CHECK(join->subscribed_topic_names == std::vector<std::string>{"t"});
  CHECK(join->subscribed_topic_regex == "");
  CHECK(join->topic_partitions.value().empty());
  answer(std::move(join), 1);

  pass(1999ms);
  CHECK(!sends<Heartbeat>());
  pass(1ms);
  auto quiet = next<Heartbeat>();
  CHECK((quiet->member_epoch == 1 && !quiet->subscribed_topic_names && !quiet->topic_partitions));
  quiet.disconnect(now);
  pass(1s);
  find_coordinator();
  CHECK(next<Heartbeat>()->subscribed_topic_names.has_value());
}

TEST_CASE_METHOD(Member, "a partition is released only after the application and its commits are done with it") {
  hold({0, 1});
  answer(beat(), 1, Numbers{0});
  CHECK(last_event<Target>().partitions == Partitions{{"t", 0}});
  beat().reply({.error_code = coordinator_load_in_progress}, now);
  auto meanwhile = beat();
  CHECK(owned_in(meanwhile) == Numbers{0, 1});
  answer(std::move(meanwhile), 1);

  committer.handle({{{{"t", 1}, {5}}}, group, now + 10s, false, [](auto) {}}, now);
  acknowledge();
  auto commit = next<OffsetCommitRequest>();
  CHECK(!sends<Heartbeat>());
  commit.reply({.topics = {{.name = "t", .partitions = {{1, none}}}}}, now);
  CHECK(owned_in(next<Heartbeat>()) == Numbers{0});
}

TEST_CASE_METHOD(Member, "a target that is withdrawn while the application takes it on still counts as held") {
  hold({0});
  answer(beat(), 2, Numbers{0, 1});
  last_event<Target>();
  answer(beat(), 2, Numbers{});
  step();
  acknowledge();
  subscribe();
  auto heartbeat = next<Heartbeat>();
  CHECK(owned_in(heartbeat) == Numbers{0, 1});
  answer(std::move(heartbeat), 2);

  CHECK(last_event<Target>().partitions.empty());
  acknowledge();
  CHECK(owned_in(next<Heartbeat>()).empty());
}

TEST_CASE_METHOD(Member, "partitions of an unknown topic id are kept until it has a name, and hold up no others") {
  const Uuid later{{2}};
  next<Heartbeat>().reply(
      {.member_epoch = 1, .heartbeat_interval_ms = 60'000, .assignment = {{{{topic_id, {0}}, {later, {3}}}}}}, now);
  next<MetadataRequest>().reply({.topics = {{.name = "t", .topic_id = topic_id},
                                            {.error_code = unknown_topic_id, .name = std::nullopt, .topic_id = later}}},
                                now);
  CHECK(last_event<Target>().partitions == Partitions{{"t", 0}});
  pass(1s);
  outbox.take<MetadataRequest>().reply({.topics = {{.name = "u", .topic_id = later}}}, now);
  CHECK(last_event<Target>().partitions == Partitions{{"t", 0}, {"u", 3}});
}

TEST_CASE_METHOD(Member, "a partition whose topic has no name yet counts as held, since it may get one at any time") {
  answer(beat(), 1, Numbers{0});
  CHECK(last_event<Target>().partitions.empty());
  acknowledge();
  CHECK(owned_in(next<Heartbeat>()) == Numbers{0});
}

TEST_CASE_METHOD(Member, "a commit that raced with a new epoch goes again under it") {
  hold({0});
  auto heartbeat = beat();
  std::optional<Result<void>> outcome;
  committer.handle(
      {{{{"t", 0}, {5}}}, group, now + 10s, false, [&](Result<void> result) { outcome = std::move(result); }}, now);
  auto raced = next<OffsetCommitRequest>();
  answer(std::move(heartbeat), 2);
  raced.reply({.topics = {{.name = "t", .partitions = {{0, stale_member_epoch}}}}}, now);
  pass(200ms);
  auto again = next<OffsetCommitRequest>();
  CHECK(again->generation_id_or_member_epoch == 2);
  again.reply({.topics = {{.name = "t", .partitions = {{0, none}}}}}, now);
  CHECK(outcome.value().has_value());
}

TEST_CASE_METHOD(Member,
                 "a member that is thrown out joins again with the same id, once it has dropped its partitions") {
  const ErrorCode code = GENERATE(fenced_member_epoch, unknown_member_id, unsupported_assignor, group_max_size_reached,
                                  unreleased_instance_id, invalid_regular_expression, fenced_instance_id);
  hold({0});
  beat().reply({.error_code = code, .error_message = "its own words"}, now);
  subscribe();
  CHECK(!sends<Heartbeat>());
  const Lost lost = last_event<Lost>();
  CHECK(lost.is_refusal == (code != fenced_member_epoch && code != unknown_member_id));
  CHECK_THAT(lost.cause.message(), test::mentions("its own words"));

  subscribe();
  REQUIRE(sends<Heartbeat>() == (code != fenced_instance_id));
  if (code != fenced_instance_id) {
    const auto join = next<Heartbeat>();
    CHECK((join->member_id == "me" && join->member_epoch == 0 && owned_in(join).empty()));
  }
}

TEST_CASE("leaving uses epoch -1, or -2 for a static member, and later answers are ignored") {
  const bool is_static = GENERATE(false, true);
  Member member(is_static ? std::optional<std::string>("host-1") : std::nullopt);
  member.hold({0});
  auto late = member.beat();
  if (GENERATE(false, true)) {
    member.membership.handle(Leave{"closing", member.now + 5s}, member.now);
    member.last_event<Left>();
  } else {
    member.last_poll = member.now - member.config.max_poll_interval;
    member.last_event<Lost>();
  }
  CHECK(member.next<Heartbeat>()->member_epoch == (is_static ? -2 : -1));
  member.answer(std::move(late), 2, Numbers{0, 1});
  member.pass(60s);
  CHECK((member.events.empty() && member.outbox.empty()));
}

TEST_CASE_METHOD(Member, "the late answer to a leave that was given up does not count for the next leave") {
  hold({0});
  membership.handle(Leave{"first", now + 1s}, now);
  last_event<Left>();
  auto late = next<Heartbeat>();
  pass(2s);
  subscribe();
  answer(next<Heartbeat>(), 2);
  membership.handle(Leave{"second", now + 5s}, now);
  last_event<Left>();
  answer(std::move(late), -1);
  CHECK(next<Heartbeat>()->member_epoch == -1);
}

TEST_CASE("a target's copies of a topic's name count towards group.member.max.bytes") {
  Member member;
  member.config.client.group_member_max_bytes = 1000;
  member.answer(member.beat(), 1, Numbers{0, 1, 2, 3, 4});
  member.next<MetadataRequest>().reply({.topics = {{.name = std::string(200, 'n'), .topic_id = topic_id}}}, member.now);
  const Lost lost = member.last_event<Lost>();
  CHECK(lost.cause.message().find("limit of 1000 bytes (group.member.max.bytes)") != std::string::npos);
}

TEST_CASE_METHOD(Member, "partitions and topics count towards group.member.max.bytes before they have a name") {
  config.client.group_member_max_bytes = 1000;
  Heartbeat::Response response{.member_epoch = 1, .heartbeat_interval_ms = 2000, .assignment = {{{{topic_id}}}}};
  auto& topics = response.assignment->topic_partitions;
  const bool has_many_topics = GENERATE(false, true);
  for (std::uint8_t number = 0; number < 20; ++number) {
    if (has_many_topics) {
      topics.push_back({Uuid{{2, number}}});
    } else {
      topics.front().partitions.push_back(number);
    }
  }
  beat().reply(std::move(response), now);
  CHECK_THAT(last_event<Lost>().cause.message(), test::mentions("limit of 1000 bytes (group.member.max.bytes)"));
  CHECK(outbox.empty());
}

TEST_CASE_METHOD(Member, "a member leaves whenever the coordinator may still count it") {
  bool may_be_counted = true;
  SECTION("it has refused an assignment") {
    config.client.group_member_max_bytes = 1000;
    answer(beat(), 1, Numbers(100));
  }
  SECTION("a heartbeat was refused") {
    const ErrorCode code = GENERATE(topic_authorization_failed, fenced_member_epoch, unknown_member_id);
    may_be_counted = code != unknown_member_id;
    hold({0});
    beat().reply({.error_code = code}, now);
  }
  SECTION("its join was not answered") { beat().fail(Error(request_timed_out, "no answer"), now); }

  membership.handle(Leave{"closing", now + 5s}, now);
  pass(1s);
  if (sends<protocol::FindCoordinatorRequest>()) find_coordinator();
  REQUIRE(sends<Heartbeat>() == may_be_counted);
  if (may_be_counted) CHECK(next<Heartbeat>()->member_epoch == -1);
}

}  // namespace
}  // namespace weir::consumer
