#include <chrono>

#include "streams/src/group/source_patterns.hpp"
#include "tests/streams/group/fake_group.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using test::FakeGroup;
using test::FakeMember;
using test::mentions;
using Counts = std::vector<std::size_t>;
using Lags = std::map<TaskId, std::int64_t>;

/// Two tasks, each with a long changelog.
struct Counter : FakeGroup {
  Counter() : FakeGroup{.settings = {.application_id = "word", .probing_rebalance_interval = 7s}} {
    settings.layout = {{{.source_topics = {"in"}, .changelogs = {{"word-counts-changelog"}}, .stateful = true}}};
    admin.topics = {{"in", 2}};
    for (const int partition : {0, 1}) admin.ranges[{"word-counts-changelog", partition}] = {0, 50'000};
  }

  FakeMember& add_owner() {
    FakeMember& owner = add("a", 1);
    rebalance();
    owner.report.offset_sums = {{{0, 0}, running_offset_sum}, {{0, 1}, running_offset_sum}};
    return owner;
  }
};

TEST_CASE_METHOD(Counter, "A task moves through a warm-up, a probe and a hand-over", "[assignment]") {
  FakeMember& a = add_owner();
  FakeMember& b = add("b", 2);
  CHECK(!rebalance());
  CHECK(task_counts() == Counts{2, 0});
  CHECK(a.told.probing_rebalance_after == 7s);
  CHECK(!b.told.probing_rebalance_after);
  REQUIRE(b.told.standby_tasks.size() == 1);
  const TaskId task = b.told.standby_tasks[0];

  b.report.offset_sums[task] = 45'000;
  CHECK(rebalance());
  CHECK(task_counts() == Counts{1, 0});
  CHECK(b.told.standby_tasks == std::vector{task});

  a.report.offset_sums[task] = 50'000;
  CHECK(!rebalance());
  CHECK(b.told.tasks.at(0).id == task);
  CHECK(b.told.standby_tasks.empty());
  CHECK(!a.told.probing_rebalance_after);
}

TEST_CASE_METHOD(Counter, "If the changelogs' offsets are unknown, tasks stay and a probe follows", "[assignment]") {
  admin.ranges.clear();
  const FakeMember& a = add_owner();
  add("b", 2);
  admin.offsets_error = Error(ErrorCode::topic_authorization_failed, "no");
  CHECK(!rebalance());
  CHECK(task_counts() == Counts{2, 0});
  CHECK(a.told.probing_rebalance_after == 7s);
  admin.offsets_error.reset();
  CHECK(rebalance());
}

TEST_CASE_METHOD(Counter, "A postponed round leaves standbys in place", "[assignment]") {
  settings.assignment.num_standby_replicas = 1;
  add("a", 1);
  const FakeMember& b = add("b", 2);
  rebalance();
  const auto standbys = b.told.standby_tasks;
  REQUIRE(standbys.size() == 1);
  admin.lookup_error = Error(ErrorCode::timed_out, "no answer");
  rebalance();
  CHECK(b.told.standby_tasks == standbys);
}

TEST_CASE_METHOD(Counter, "Lags are measured over what the changelogs still hold", "[assignment]") {
  const auto assignor = std::make_shared<test::ScriptedAssignor>();
  ApplicationState seen;
  assignor->script = [&](const ApplicationState& state) { return default_task_assignor()->assign(seen = state); };
  settings.task_assignor = assignor;
  settings.layout.subtopologies[0].changelogs.push_back({"purged"});
  admin.ranges[{"purged", 0}] = {900'000, 900'100};
  admin.ranges[{"word-counts-changelog", 1}] = {};
  add("a", 1).report.offset_sums = {{{0, 0}, 950'000}, {{0, 1}, 1}, {{7, 7}, 1}};
  add("a2", 1).report.offset_sums = {{{0, 0}, 950'060}};
  add("b", 2).report.offset_sums = {{{0, 0}, 10}};
  add("c", 3).report.offset_sums = {{{0, 0}, running_offset_sum}};
  SECTION("by their offsets") {
    rebalance();
    CHECK(seen.tasks.at(0).changelog_size == 50'100);
    CHECK(seen.tasks.at(1).changelog_size == 0);
    CHECK(seen.instances.at(0).lags == Lags{{{0, 0}, 40}});
    CHECK(seen.instances.at(1).lags == Lags{{{0, 0}, 50'100}});
  }
  SECTION("or else against each other") {
    admin.offsets_error = Error(ErrorCode::timed_out, "no answer");
    rebalance();
    CHECK(!seen.lags_known);
    CHECK(seen.instances.at(1).lags == Lags{{{0, 0}, 950'050}});
  }
  CHECK(seen.instances.at(2).lags == Lags{{{0, 0}, 0}});
}

TEST_CASE_METHOD(Counter, "One thread of each instance learns where all state is", "[assignment]") {
  settings.assignment.num_standby_replicas = 1;
  settings.layout.subtopologies.push_back({.id = 1, .source_topics = {"stateless"}});
  admin.topics["stateless"] = 1;
  FakeMember& a = add("a", 1);
  FakeMember& a2 = add("a2", 1);
  FakeMember& b = add("b", 2);
  a.report.endpoint = a2.report.endpoint = "a:80";
  a.report.tasks = {{{0, 0}}};
  b.report.tasks = {{{0, 1}}};
  rebalance();
  CHECK(!a2.told.hosts);
  REQUIRE((a.told.hosts && b.told.hosts));
  using Tasks = std::map<TaskId, TaskHosts>;
  CHECK(a.told.hosts->tasks == Tasks{{{0, 0}, {"a:80", {}, true}}, {{0, 1}, {"", {"a:80"}, false}}});
  CHECK(b.told.hosts->tasks == Tasks{{{0, 0}, {"a:80", {}, false}}, {{0, 1}, {"", {"a:80"}, true}}});
  CHECK(b.told.hosts->partition_counts == PartitionCounts{{"in", 2}});
}

TEST_CASE_METHOD(Counter, "The assignment of ten thousand tasks to a hundred hosts is compact", "[assignment]") {
  settings.assignment.num_standby_replicas = 1;
  admin.topics["in"] = 10'000;
  std::vector<GroupMember> joined;
  for (std::uint8_t i = 0; i < 100; ++i) {
    FakeMember& member = add(std::to_string(i), i);
    member.report.endpoint = "host-" + member.id + ":8080";
    joined.push_back(member.join());
  }
  const GroupAssignment assignment = members.front().assignor.assign({}, joined).value();
  CHECK(assignment.at("0").user_data.value().size() < 30'000);
}

TEST_CASE_METHOD(Counter, "A store that seems renamed stops the start", "[assignment]") {
  admin.groups["word"] = {"in"};
  admin.topics["word-count-old-changelog"] = 2;
  bool refused = false;
  SECTION("as it is") { refused = true; }
  SECTION("unless that is allowed") { settings.allow_missing_changelogs = true; }
  SECTION("or there are no offsets") { admin.groups.clear(); }
  SECTION("or nothing is missing") { admin.topics["word-counts-changelog"] = 2; }
  SECTION("or the other has a size that no input has") { admin.topics["word-count-old-changelog"] = 5; }
  SECTION("or the other is an input") { admin.groups["word"].insert("word-count-old-changelog"); }
  SECTION("or a longer application id claims it") { admin.groups["word-count"] = {}; }
  SECTION("or its repartition topic is someone else's") { admin.topics["word-count-old-repartition"] = 2; }
  SECTION("whatever the groups, if this one has read its repartition topic") {
    admin.groups["word-count"] = {};
    admin.topics["word-count-old-repartition"] = 2;
    admin.groups["word"].insert("word-count-old-repartition");
    refused = true;
  }
  SECTION("whatever group has a similar name") {
    admin.groups["word-cou"] = admin.groups["word-count-old"] = {};
    refused = true;
  }
  const FakeMember& a = add("a", 1);
  rebalance();
  REQUIRE(a.told.error.has_value() == refused);
  if (refused) {
    CHECK_THAT(a.told.error->cause(), mentions("word-counts-changelog") && mentions("word-count-old-changelog") &&
                                          mentions("allow.missing.changelogs"));
    CHECK(admin.created.empty());
  }
}

consumer::TopicPattern pattern(const std::string& text) { return consumer::TopicPattern::compile(text).value(); }

TEST_CASE_METHOD(Counter, "Tasks follow a pattern's matches, and internal topics keep their size", "[assignment]") {
  settings.layout = {
      {{.id = 0, .repartition_sinks = {{"r"}}, .changelogs = {{"log"}}, .source_patterns = {pattern(".*")}},
       {.id = 1, .repartition_sources = {{"r"}}}}};
  const FakeMember& a = add("a", 1);
  const auto reads = [&](const PartitionCounts& topics) {
    metadata = topics;
    rebalance();
    REQUIRE(!a.told.error);
    std::string names;
    for (const TopicPartition& partition : a.owned) names += partition.topic;
    return names;
  };
  CHECK(reads({}).empty());
  CHECK(admin.created.empty());
  CHECK(reads({{"x", 2}}) == "rrxx");
  CHECK(reads({{"x", 2}, {"y", 1}, {"r", 2}, {"log", 2}, {"word-old-changelog", 9}}) == "rrxxy");
  CHECK(reads({{"y", 1}}) == "rry");
  CHECK(reads({}) == "rr");
  metadata = {{"z", 3}};
  rebalance();
  CHECK_THAT(a.told.error.value().cause(), mentions("log has 2 partitions"));
}

TEST_CASE_METHOD(Counter, "A pattern's matches obey the rules for other sources", "[assignment]") {
  metadata = {{"in", 2}, {"x1", 3}};
  SubtopologyLayout& first = settings.layout.subtopologies[0];
  first.source_patterns = {pattern("x.")};
  std::string cause;
  SECTION("a named topic") {
    first.source_patterns.push_back(pattern("i."));
    cause = "two sources read the topic in: one by its name, and one by the pattern 'i.'";
  }
  SECTION("two patterns") {
    settings.layout.subtopologies.push_back({.id = 1, .source_patterns = {pattern(".1")}});
    cause = "two sources read the topic x1";
  }
  SECTION("a join") {
    first.copartition_groups = {{"in", "x."}};
    cause = "in has 2 and x1 has 3";
  }
  const FakeMember& a = add("a", 1);
  rebalance();
  CHECK_THAT(a.told.error.value().cause(), mentions(cause));
}

TEST_CASE("One subscription covers patterns and names", "[assignment]") {
  const auto all =
      pattern(subscription_pattern({{{.source_topics = {"a.b"}, .source_patterns = {pattern("(?i)x|y")}}}}));
  CHECK((all.matches("a.b") && all.matches("X") && all.matches("y")));
  CHECK((!all.matches("a-b") && !all.matches("A.B") && !all.matches("xy")));
}

}  // namespace
}  // namespace weir::streams
