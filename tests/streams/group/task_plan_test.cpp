#include "streams/src/group/task_plan.hpp"

#include <map>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"

namespace weir::streams {
namespace {

using test::mentions;
using Lines = std::vector<std::string>;
using Configs = std::map<std::string, std::string>;

Lines tasks_of(const TopologyLayout& layout, const PartitionCounts& sources) {
  Lines lines;
  for (const TaskInfo& task : plan_tasks(layout, sources).value().tasks) {
    lines.push_back(to_string(task.id) + ":");
    for (const TopicPartition& partition : task.partitions) lines.back() += " " + to_string(partition);
  }
  return lines;
}

PartitionCounts internal_sizes(const TopologyLayout& layout, const PartitionCounts& sources) {
  PartitionCounts counts;
  for (const NewTopic& topic : plan_tasks(layout, sources).value().internal_topics) {
    counts[topic.name] = topic.partitions;
  }
  return counts;
}

std::string problem(const TopologyLayout& layout, const PartitionCounts& sources) {
  const auto plan = plan_tasks(layout, sources);
  REQUIRE(!plan);
  CHECK(plan.error().code() == ErrorCode::invalid_topology);
  return plan.error().cause();
}

TEST_CASE("A sub-topology has as many tasks as its largest source has partitions", "[assignment]") {
  const PartitionCounts sources{{"a", 1}, {"b", 1}, {"c", 5}};
  CHECK(tasks_of({{{.source_topics = {"a", "b", "c"}}}}, sources) ==
        Lines{"0_0: a-0 b-0 c-0", "0_1: c-1", "0_2: c-2", "0_3: c-3", "0_4: c-4"});
  CHECK(tasks_of(
            {{{.id = 0, .source_topics = {"a"}}, {.id = 1, .source_topics = {"b"}}, {.id = 2, .source_topics = {"c"}}}},
            sources) == Lines{"0_0: a-0", "1_0: b-0", "2_0: c-0", "2_1: c-1", "2_2: c-2", "2_3: c-3", "2_4: c-4"});
}

TEST_CASE("A sub-topology without sources uses up a number and has no tasks", "[assignment]") {
  CHECK(tasks_of({{{.id = 0}, {.id = 1, .source_topics = {"a"}}}}, {{"a", 1}}) == Lines{"1_0: a-0"});
}

TEST_CASE("A repartition topic takes its count from its writers, through chains", "[assignment]") {
  TopologyLayout layout{{{.id = 3, .repartition_sources = {{"r2"}}, .changelogs = {{"log"}}},
                         {.id = 2, .repartition_sources = {{"r1"}}, .repartition_sinks = {{"r2"}}},
                         {.id = 1, .source_topics = {"b"}, .repartition_sinks = {{"r1"}}},
                         {.id = 0, .source_topics = {"a"}, .repartition_sinks = {{"r1"}}}}};
  // What the cluster says of an internal topic does not count.
  const PartitionCounts sources{{"a", 2}, {"b", 4}, {"r1", 9}};
  CHECK(internal_sizes(layout, sources) == PartitionCounts{{"r1", 4}, {"r2", 4}, {"log", 4}});
  layout.subtopologies[1].repartition_sources[0].partitions = 3;
  CHECK(internal_sizes(layout, sources) == PartitionCounts{{"r1", 3}, {"r2", 3}, {"log", 3}});
  layout.subtopologies[2].repartition_sinks[0].partitions = 5;
  CHECK_THAT(problem(layout, sources), mentions("r1 cannot have both 3 and 5"));
}

TEST_CASE("Repartition topics may form a loop, as in a foreign-key join", "[assignment]") {
  const TopologyLayout layout{{{.id = 0,
                                .source_topics = {"left"},
                                .repartition_sources = {{"response"}},
                                .repartition_sinks = {{"request"}},
                                .copartition_groups = {{"left", "response"}}},
                               {.id = 1,
                                .source_topics = {"right"},
                                .repartition_sources = {{"request"}},
                                .repartition_sinks = {{"response"}},
                                .copartition_groups = {{"right", "request"}}}}};
  CHECK(internal_sizes(layout, {{"left", 2}, {"right", 7}}) == PartitionCounts{{"request", 7}, {"response", 2}});
}

TEST_CASE("Joined topics get equal partition counts, or fail", "[assignment]") {
  TopologyLayout layout{{{.id = 0, .source_topics = {"a"}, .repartition_sinks = {{"ra"}}},
                         {.id = 1, .source_topics = {"b"}, .repartition_sinks = {{"rb"}}},
                         {.id = 2, .source_topics = {"c", "d"}, .repartition_sources = {{"ra"}, {"rb"}}}}};
  SubtopologyLayout& join = layout.subtopologies[2];
  const PartitionCounts sources{{"a", 2}, {"b", 6}, {"c", 3}, {"d", 4}};

  SECTION("the user's topics are never adjusted") {
    join.copartition_groups = {{"c", "ra"}, {"d", "rb"}, {"ra", "rb"}};
    CHECK_THAT(problem(layout, sources), mentions("c has 3 and d has 4"));
  }
  SECTION("repartition topics follow the user's") {
    join.copartition_groups = {{"ra", "rb"}, {"rb", "c"}};
    CHECK(internal_sizes(layout, sources) == PartitionCounts{{"ra", 3}, {"rb", 3}});
    join.repartition_sources[0].partitions = 5;
    CHECK_THAT(problem(layout, sources), mentions("c has 3 and ra has 5"));
  }
  SECTION("on their own they take the explicit count, or else the largest") {
    join.copartition_groups = {{"ra", "rb"}};
    CHECK(internal_sizes(layout, sources) == PartitionCounts{{"ra", 6}, {"rb", 6}});
    join.repartition_sources[0].partitions = 5;
    CHECK(internal_sizes(layout, sources) == PartitionCounts{{"ra", 5}, {"rb", 5}});
    join.repartition_sources[1].partitions = 7;
    CHECK_THAT(problem(layout, sources), mentions("ra has 5 and rb has 7"));
  }
}

TEST_CASE("A layout that cannot be sized is refused", "[assignment]") {
  CHECK_THAT(problem({{{.repartition_sources = {{"r"}}}}}, {}), mentions("no source topic leads to the topic r"));
  CHECK_THAT(problem({{{.repartition_sources = {{"r", 0}}}}}, {}), mentions("0 partitions"));
  CHECK_THAT(problem({{{.id = 0, .source_topics = {"a"}}, {.id = 1, .source_topics = {"a"}}}}, {{"a", 1}}),
             mentions("two sub-topologies"));
}

TEST_CASE("Internal topics have Java's configs", "[assignment]") {
  const Configs windowed{{"cleanup.policy", "compact,delete"}, {"retention.ms", "90000000"}};
  const TopologyLayout layout{
      {{.source_topics = {"a"}, .repartition_sinks = {{"r"}}, .changelogs = {{"plain"}, {"windowed", windowed}}}}};
  const auto topics = plan_tasks(layout, {{"a", 1}}).value().internal_topics;
  const Configs::value_type create_time{"message.timestamp.type", "CreateTime"};
  REQUIRE(topics.size() == 3);
  CHECK(topics[0].configs == Configs{{"cleanup.policy", "delete"},
                                     {"retention.ms", "-1"},
                                     {"retention.bytes", "-1"},
                                     {"segment.bytes", "52428800"},
                                     create_time});
  CHECK(topics[1].configs == Configs{{"cleanup.policy", "compact"}, create_time});
  CHECK(topics[2].configs == Configs{{"cleanup.policy", "compact,delete"}, {"retention.ms", "90000000"}, create_time});
}

TEST_CASE("A windowed changelog does not expire by the wall clock, unless its store asks for that", "[assignment]") {
  const TopologyLayout layout{
      {{.source_topics = {"a"},
        .changelogs = {{.name = "hour", .retention = 3'600'000}, {"own", {{"retention.ms", "5"}}, 3'600'000}}}}};
  const auto topics =
      plan_tasks(layout, {{"a", 1}}, {{"retention.ms", "1"}, {"cleanup.policy", "compact"}})->internal_topics;
  CHECK(topics.at(0).configs.at("cleanup.policy") == "compact,delete");
  CHECK(topics.at(0).configs.at("retention.ms") == "-1");
  CHECK(topics.at(0).configs.at("retention.bytes") == "-1");
  CHECK(topics.at(1).configs.at("retention.ms") == "5");
}

TEST_CASE("The application's topic configs rank between Java's and a store's own", "[assignment]") {
  const TopologyLayout layout{
      {{.source_topics = {"a"}, .repartition_sinks = {{"r"}}, .changelogs = {{"log", {{"segment.bytes", "1"}}}}}}};
  const auto topics = plan_tasks(layout, {{"a", 1}}, {{"segment.bytes", "2"}, {"x", "y"}}).value().internal_topics;
  CHECK(topics.at(0).configs.at("segment.bytes") == "2");
  CHECK(topics.at(1).configs.at("segment.bytes") == "1");
  CHECK(topics.at(1).configs.at("x") == "y");
}

}  // namespace
}  // namespace weir::streams
