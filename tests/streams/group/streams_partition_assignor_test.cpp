#include <numeric>
#include <random>
#include <stdexcept>

#include "streams/src/group/classic/metadata.hpp"
#include "tests/streams/group/fake_group.hpp"

namespace weir::streams {
namespace {

using namespace std::string_literals;
using test::FakeGroup;
using test::FakeMember;
using test::mentions;
using test::ScriptedAssignor;
using Counts = std::vector<std::size_t>;

/// Four tasks in all.
struct WordCount : FakeGroup {
  WordCount() : FakeGroup{.settings = {.replication_factor = 3}} {
    settings.layout = {{{.id = 0, .source_topics = {"lines"}, .repartition_sinks = {{"words"}}},
                        {.id = 1, .repartition_sources = {{"words"}}, .changelogs = {{"log"}}, .stateful = true}}};
    admin.topics = {{"lines", 2}};
  }

  /// Runs a round with two more members, all of which must hear the same error.
  Error failure() {
    add("x", 8);
    add("y", 9);
    rebalance();
    for (const FakeMember& member : members) {
      REQUIRE(member.told.error);
      CHECK(member.told.error->message() == members.front().told.error->message());
      CHECK(member.told.error->recovery() == Recovery::fatal);
      CHECK(member.owned.empty());
    }
    return *members.back().told.error;
  }
};

TEST_CASE_METHOD(WordCount, "The leader creates internal topics once, and hands out tasks", "[assignment]") {
  metadata = {{"words", 1}};
  FakeMember& a = add("a", 1);
  CHECK(a.assignor.name() == "weir-streams");
  CHECK(!rebalance());
  CHECK(a.told.tasks == std::vector<TaskWithPartitions>{{.id = {0, 0}, .partitions = {{"lines", 0}}},
                                                        {.id = {0, 1}, .partitions = {{"lines", 1}}},
                                                        {.id = {1, 0}, .partitions = {{"words", 0}}},
                                                        {.id = {1, 1}, .partitions = {{"words", 1}}}});
  CHECK(!rebalance());
  CHECK(admin.topics == PartitionCounts{{"lines", 2}, {"words", 2}, {"log", 2}});
  REQUIRE(admin.created.size() == 2);
  CHECK(admin.created[0].replication_factor == 3);
  CHECK(a.join().subscription.user_data != a.join().subscription.user_data);
}

TEST_CASE_METHOD(WordCount, "A missing source topic is reported to every member", "[assignment]") {
  admin.topics.clear();
  const Error error = failure();
  CHECK(error.code() == ErrorCode::missing_source_topic);
  CHECK(error.topic() == "lines");
  CHECK_THAT(error.cause(), mentions("lines"));
  CHECK(admin.created.empty());
}

TEST_CASE_METHOD(WordCount, "A source topic exists if the metadata or the cluster says so", "[assignment]") {
  metadata = {{"lines", GENERATE(1, 2)}};
  if (metadata.at("lines") == 2) admin.topics.clear();
  add("a", 1);
  rebalance();
  CHECK(task_counts() == Counts{4});
}

TEST_CASE_METHOD(WordCount, "An internal topic of the wrong size is fatal", "[assignment]") {
  admin.topics["log"] = 3;
  CHECK_THAT(failure().cause(), mentions("log has 3 partitions, but the topology needs 2"));
  CHECK(admin.created.empty());
}

TEST_CASE_METHOD(WordCount, "Creating an internal topic may fail or lose a race", "[assignment]") {
  std::optional<std::int32_t> rivals_size;
  ErrorCode code = ErrorCode::topic_already_exists;
  admin.on_create = [&](const NewTopic& topic) {
    if (rivals_size) admin.topics[topic.name] = *rivals_size;
    return Error(code, "refused");
  };
  SECTION("to the same topic") {
    rivals_size = 2;
    add("a", 1);
    CHECK(!rebalance());
    CHECK(task_counts() == Counts{4});
  }
  SECTION("to another size") {
    rivals_size = 1;
    CHECK(failure().code() == ErrorCode::invalid_partitions);
  }
  SECTION("to a topic that does not show yet") {
    const FakeMember& a = add("a", 1);
    CHECK(rebalance());
    CHECK(!a.told.error);
  }
  SECTION("for good") {
    code = ErrorCode::invalid_replication_factor;
    CHECK_THAT(failure().message(), mentions("words") && mentions("INVALID_REPLICATION_FACTOR"));
  }
}

TEST_CASE_METHOD(WordCount, "While the cluster does not answer, tasks stay where they are", "[assignment]") {
  const FakeMember& a = add("a", 1);
  rebalance();
  add("b", 2);
  admin.lookup_error = Error(ErrorCode::timed_out, "no answer");
  CHECK(rebalance());
  CHECK(a.told.follow_up_rebalance);
  CHECK(task_counts() == Counts{4, 0});
  admin.lookup_error.reset();
  CHECK(rebalance());
  CHECK(!rebalance());
  CHECK(task_counts() == Counts{2, 2});
}

TEST_CASE_METHOD(WordCount, "One member can shut the application down, and is told once the others have gone",
                 "[assignment]") {
  const FakeMember& other = add("a", 1);
  rebalance();
  FakeMember& asking = add("b", 2);
  asking.report.error = MemberError::shutdown_requested;
  rebalance();
  CHECK(other.told.error.value().code() == ErrorCode::shutdown_requested);
  CHECK_THAT(other.told.error->cause(), mentions(to_string(asking.report.process_id)));
  CHECK((!asking.told.error && !asking.told.follow_up_rebalance && asking.owned.empty()));

  members.pop_front();
  rebalance();
  CHECK(asking.told.error.value().code() == ErrorCode::shutdown_requested);
}

TEST_CASE_METHOD(WordCount, "A task that changes consumer goes to nobody first", "[assignment]") {
  add("a", 1);
  rebalance();
  add("b", GENERATE(std::uint8_t{1}, std::uint8_t{2}));
  CHECK(rebalance());
  CHECK(task_counts() == Counts{2, 0});
  CHECK(!rebalance());
  CHECK(task_counts() == Counts{2, 2});

  members.pop_front();
  CHECK(!rebalance());
  CHECK(task_counts() == Counts{4});
}

TEST_CASE_METHOD(WordCount, "Rival claims to a task are judged by generation", "[assignment]") {
  FakeMember& a = add("a", 1);
  FakeMember& b = add("b", 2);
  rebalance();
  const auto tasks_of_b = b.told.tasks;
  a.owned.insert(a.owned.end(), b.owned.begin(), b.owned.end());
  std::ranges::sort(a.owned);
  SECTION("the later one wins") {
    --a.generation;
    rebalance();
    CHECK(b.told.tasks == tasks_of_b);
  }
  SECTION("in the same one both let go") {
    const std::vector joined{a.join(), b.join()};
    const GroupAssignment assignment = a.assignor.assign({}, joined).value();
    for (const auto& task : tasks_of_b) {
      for (const auto& [id, given] : assignment) CHECK(std::ranges::count(given.partitions, task.partitions[0]) == 0);
    }
  }
}

TEST_CASE_METHOD(WordCount, "A thread that lost its partitions gets its tasks back", "[assignment]") {
  FakeMember& a = add("a", 1);
  FakeMember& b = add("b", 2);
  a.report.tasks = {{{1, 0}}, {{1, 1}}};
  b.report.tasks = {{{0, 0}}, {{0, 1}}, {{7, 7}}};
  CHECK(!rebalance());
  CHECK(a.owned == std::vector<TopicPartition>{{"words", 0}, {"words", 1}});
}

TEST_CASE_METHOD(WordCount, "A restarted static member does not act on a stale assignment", "[assignment]") {
  FakeMember& a = add("a", 1);
  FakeMember restarted("a", 3, settings, admin);
  SECTION("a settled one is taken as it is") {
    rebalance();
    CHECK(!restarted.sync(a.received, generation));
    CHECK(restarted.told.tasks == a.told.tasks);
  }
  SECTION("a half-done hand-over is finished") {
    rebalance();
    add("b", 2);
    rebalance();
    CHECK(!a.told.follow_up_rebalance);
    CHECK(restarted.sync(a.received, generation));
  }
  SECTION("a new endpoint is made known") {
    rebalance();
    restarted.report.endpoint = "elsewhere:80";
    restarted.join();
    CHECK(restarted.sync(a.received, generation));
  }
  SECTION("an old error is checked afresh") {
    admin.topics.clear();
    rebalance();
    CHECK(restarted.sync(a.received, generation));
    CHECK(!restarted.told.error);
  }
}

TEST_CASE_METHOD(WordCount, "A static member that starts over finishes the hand-over that it had begun",
                 "[assignment]") {
  FakeMember& a = add("a", 1);
  rebalance();
  add("b", 2);
  rebalance();
  const bool is_half_done = GENERATE(true, false);
  if (!is_half_done) rebalance();
  // The broker gives it a new id and its last assignment, and starts no rebalance.
  a.id = "a-again";
  a.owned.clear();
  a.join();
  CHECK(a.sync(a.received, generation) == is_half_done);
}

TEST_CASE("Any change of members settles within two rounds", "[assignment]") {
  for (int seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    FakeGroup group{.settings = {.layout = {{{.id = 0, .source_topics = {"a", "b", "c"}},
                                             {.id = 1, .source_topics = {"d", "e"}}}}}};
    std::size_t partitions = 0;
    for (const char* topic : {"a", "b", "c", "d", "e"}) {
      partitions += group.admin.topics[topic] = 1 + static_cast<int>(random() % 9);
    }
    for (int step = 0; step < 10; ++step) {
      if (group.members.size() > 1 && random() % 3 == 0) {
        group.members.erase(std::next(group.members.begin(), static_cast<int>(random() % group.members.size())));
      } else {
        group.add(std::to_string(step), static_cast<std::uint8_t>(random() % 3));
      }
      if (group.rebalance()) REQUIRE(!group.rebalance());
      const auto add_owned = [](std::size_t sum, const FakeMember& member) { return sum + member.owned.size(); };
      REQUIRE(std::accumulate(group.members.begin(), group.members.end(), std::size_t{0}, add_owned) == partitions);
    }
  }
}

TEST_CASE_METHOD(WordCount, "The user's task assignor is obeyed, if its result is valid", "[assignment]") {
  const auto assignor = std::make_shared<ScriptedAssignor>();
  settings.task_assignor = assignor;
  TaskAssignment result{{{"y", {{{0, 0}}, {{0, 1}}, {{1, 0}}, {{1, 1}}}}}};
  ApplicationState seen;
  assignor->script = [&](const ApplicationState& state) {
    seen = state;
    return result;
  };
  const auto fails_with = [&](const std::string& text) { CHECK_THAT(failure().cause(), mentions(text)); };

  SECTION("valid") {
    add("x", 2);
    add("y", 1);
    add("z", 2);
    rebalance();
    CHECK(task_counts() == Counts{0, 4, 0});
    REQUIRE(seen.instances.size() == 2);
    CHECK(seen.instances[1].threads.size() == 2);
    CHECK((!seen.tasks[1].stateful && seen.tasks[2].stateful));
  }
  SECTION("a task left out") {
    result.threads["y"].pop_back();
    fails_with("left the task 1_1 unassigned");
  }
  SECTION("a task twice") {
    result.threads["x"] = {{{0, 1}}};
    fails_with("0_1 twice");
  }
  SECTION("a standby without a changelog") {
    result.threads["x"] = {{{0, 1}, TaskRole::standby}};
    fails_with("standby of the task 0_1, which has no changelog");
  }
  SECTION("a standby beside its active task") {
    add("z", 9);
    result.threads["z"] = {{{1, 1}, TaskRole::standby}};
    fails_with("two copies of the task 1_1");
  }
  SECTION("only a standby") {
    result.threads["y"].back().role = TaskRole::standby;
    fails_with("left the task 1_1 unassigned");
  }
  SECTION("an unknown role") {
    result.threads["x"] = {{{1, 1}, static_cast<TaskRole>(9)}};
    fails_with("unknown role");
  }
  SECTION("an unknown task") {
    result.threads["x"] = {{{0, 2}}};
    fails_with("0_2, which does not exist");
  }
  SECTION("an unknown thread") {
    result.threads["nobody"] = {};
    fails_with("nobody");
  }
  SECTION("an error") {
    assignor->script = [](const auto&) { return Error(ErrorCode::timed_out, "no plan" + std::string(50'000, '!')); };
    fails_with("no plan");
  }
  SECTION("an exception") {
    assignor->script = [](const auto&) -> TaskAssignment { throw std::runtime_error("no plan"); };
    fails_with("threw: no plan");
  }
}

TEST_CASE_METHOD(WordCount, "Metadata of a later version is understood", "[assignment]") {
  const auto from_the_future = [](std::string bytes) {
    bytes[1] = 9;
    bytes.pop_back();
    return bytes + "\x01\x05\x03new";
  };
  add("a", 1);
  FakeMember& b = add("b", 2);
  b.tamper = from_the_future;
  rebalance();
  CHECK(task_counts() == Counts{2, 2});

  AssignmentMetadata answer = decode_assignment_metadata(b.received.user_data).value();
  answer.tasks.push_back({.subtopology = 1, .partition = 9, .role = 9});
  b.sync({.partitions = b.owned, .user_data = from_the_future(encode_metadata(answer))}, generation);
  CHECK(!b.told.error);
  CHECK(task_counts() == Counts{2, 2});
}

TEST_CASE_METHOD(WordCount, "The group goes on without a member that it cannot read", "[assignment]") {
  add("a", 1);
  FakeMember& b = add("b", 2);
  rebalance();
  const auto garbage = GENERATE(std::optional<std::string>(), std::optional(""s), std::optional("\0\1abc"s),
                                std::optional(std::string(80, '\xFF')));
  b.tamper = [&](const std::string&) { return std::optional(garbage); };
  CHECK(rebalance());
  CHECK(task_counts() == Counts{2, 0});
  CHECK_THAT(b.told.error.value().cause(), mentions("cannot read this member's subscription"));
  CHECK(!rebalance());
  CHECK(task_counts() == Counts{4, 0});
}

TEST_CASE_METHOD(WordCount, "A member refuses an assignment that it cannot run", "[assignment]") {
  FakeMember& a = add("a", 1);
  SECTION("unreadable") {
    a.sync({.user_data = "abc"}, 1);
    CHECK_THAT(a.told.error.value().cause(), mentions("cannot read the assignment"));
  }
  SECTION("absent") {
    CHECK(a.sync({}, 1));
    CHECK(!a.told.error);
  }
  SECTION("for another topology") {
    settings.layout.subtopologies.pop_back();
    const FakeMember& b = add("b", 2);
    rebalance();
    CHECK_THAT(b.told.error.value().cause(), mentions("same topology"));
  }
}

}  // namespace
}  // namespace weir::streams
