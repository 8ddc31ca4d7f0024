#include <chrono>
#include <functional>
#include <list>
#include <set>
#include <utility>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "streams/src/group/classic/streams_partition_assignor.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using test::mentions;

/// A real consumer with the streams assignor, and no tasks behind it.
struct Member final : GroupParticipant {
  Member(ConsumerConfig config, const AssignorSettings& settings, TopicAdmin& admin) {
    config.partition_assignment_strategy = {
        [this, settings, &admin] { return std::make_unique<StreamsPartitionAssignor>(settings, *this, admin); }};
    consumer.emplace(Consumer::open(config).value());
    std::vector<std::string> topics;
    for (const SubtopologyLayout& subtopology : settings.layout.subtopologies) {
      for (const std::string& topic : input_topics(subtopology)) topics.push_back(topic);
    }
    consumer->subscribe(topics).value();
  }

  ThreadReport prepare_join() override { return {.process_id = process_id, .offset_sums = offset_sums}; }
  void on_assignment(ThreadAssignment assignment) override { told = std::move(assignment); }

  void poll() {
    consumer->poll(20ms).value();
    if (std::exchange(told.follow_up_rebalance, false)) consumer->enforce_rebalance().value();
  }

  Uuid process_id = Uuid::random();
  std::map<TaskId, std::int64_t> offset_sums;
  ThreadAssignment told;
  std::optional<Consumer> consumer;
};

struct Group {
  Group() {
    settings.layout = {{{.id = 0, .source_topics = {id + "-lines"}, .repartition_sinks = {{id + "-words"}}},
                        {.id = 1, .repartition_sources = {{id + "-words"}}, .changelogs = {{id + "-changelog"}}}}};
  }

  Member& add(std::optional<std::string> instance_id = {}) {
    return members.emplace_back(ConsumerConfig{.client = test::client_config(),
                                               .group_id = id,
                                               .group_instance_id = std::move(instance_id),
                                               .enable_auto_commit = false,
                                               .heartbeat_interval = 100ms,
                                               .allow_auto_create_topics = false},
                                settings, topics);
  }

  /// Also checks that no task ever has two owners.
  void poll_until(const std::function<bool()>& done) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!done()) {
      REQUIRE(std::chrono::steady_clock::now() < deadline);
      for (Member& member : members) member.poll();
      std::set<TaskId> owned;
      for (const Member& member : members) {
        for (const TaskWithPartitions& task : member.told.tasks) REQUIRE(owned.insert(task.id).second);
      }
    }
  }

  std::string id = test::unique_name("assignment");
  Admin admin = Admin::open(test::client_config()).value();
  ClusterTopicAdmin topics{admin, {}};
  AssignorSettings settings;
  std::list<Member> members;
};

TEST_CASE_METHOD(Group, "Internal topics are created, and tasks follow members as they come and go", "[assignment]") {
  admin.create_topic({.name = id + "-lines", .partitions = 3}).value();
  const Member& first = add();
  poll_until([&] { return first.told.tasks.size() == 6; });
  CHECK(admin.describe_topic(id + "-words")->partitions.size() == 3);
  CHECK(admin.describe_topic(id + "-changelog")->partitions.size() == 3);

  const Member& second = add();
  poll_until([&] { return second.told.tasks.size() == 3; });
  CHECK(first.told.tasks.size() == 3);

  members.pop_front();
  poll_until([&] { return second.told.tasks.size() == 6; });
}

TEST_CASE_METHOD(Group, "Only a task whose changelog still holds much waits for a warm-up", "[assignment]") {
  settings.layout = {{{.source_topics = {id + "-lines"}, .changelogs = {{id + "-changelog"}}, .stateful = true}}};
  settings.assignment.acceptable_recovery_lag = 10;
  for (const char* name : {"-lines", "-changelog"}) admin.create_topic({.name = id + name, .partitions = 2}).value();
  auto producer = Producer::open({.client = test::client_config()}).value();
  for (int i = 0; i < 200; ++i) producer.send({.topic = id + "-changelog", .partition = i % 2, .value = "v"}).value();
  producer.flush().value();
  Member& first = add();
  first.offset_sums = {{{0, 0}, running_offset_sum}, {{0, 1}, running_offset_sum}};
  poll_until([&] { return first.told.tasks.size() == 2; });

  Member& second = add();
  poll_until([&] { return second.told.standby_tasks.size() == 1 && first.told.probing_rebalance_after; });
  CHECK(first.told.tasks.size() == 2);
  const TaskId task = second.told.standby_tasks[0];
  SECTION("until it has caught up") { second.offset_sums[task] = 95; }
  SECTION("or the changelog is purged") { admin.delete_records({{{id + "-changelog", task.partition}, 95}}).value(); }
  first.consumer->enforce_rebalance().value();
  poll_until([&] { return second.told.tasks.size() == 1; });
  CHECK(second.told.tasks[0].id == task);
}

TEST_CASE_METHOD(Group, "Every member hears of a missing source topic", "[assignment]") {
  const Member& first = add();
  const Member& second = add();
  poll_until([&] { return first.told.error && second.told.error; });
  CHECK(first.told.error->code() == ErrorCode::missing_source_topic);
  CHECK(second.told.error->topic() == id + "-lines");
}

TEST_CASE_METHOD(Group, "A static member that restarts with the cause cured does not fail again", "[assignment]") {
  admin.create_topic({.name = id + "-lines", .partitions = 2}).value();
  settings.topic_configs = {{"no.such.config", "1"}};
  const Member& failed = add("host");
  poll_until([&] { return failed.told.error.has_value(); });
  CHECK_THAT(failed.told.error->message(), mentions("no.such.config"));

  members.clear();
  settings.topic_configs.clear();
  const Member& restarted = add("host");
  poll_until([&] { return restarted.told.error || !restarted.told.tasks.empty(); });
  CHECK(restarted.told.tasks.size() == 4);
}

}  // namespace
}  // namespace weir::streams
