#include <algorithm>
#include <functional>
#include <string>

#include "producer/src/base/partitioner.hpp"
#include "streams/src/group/source_patterns.hpp"
#include "streams/src/group/stored/application_record.hpp"
#include "streams/src/group/stored/config_verdict.hpp"
#include "streams/src/group/stored/partitioning.hpp"
#include "streams/src/group/task_lags.hpp"
#include "tests/support/catch.hpp"

namespace weir::streams::stored_state_test {
namespace {

const std::string version_1 = R"(version 1
home 7 id=H
changelog app-counts-changelog id=C partitions=2 trusted=true unfilled=0,1 begins-at=5 store=window feeds=a,b
repartition app-old-repartition id=R partitions=2 retired=true started=0,1 drained-at=90
input in id=I partitions=3 started=0 starts=1:10,2:20
pattern eCAuKg==
)";

TEST_CASE("An application's record keeps the bytes of version 1", "[assignment]") {
  const ApplicationRecord record{
      .home_id = "H",
      .home_offset = 7,
      .topics = {{"in", {.id = "I", .partitions = 3, .started = {0}, .starts = {{1, 10}, {2, 20}}}},
                 {"app-old-repartition",
                  {.role = TopicRole::repartition,
                   .id = "R",
                   .partitions = 2,
                   .is_retired = true,
                   .started = {0, 1},
                   .drained_at = 90}},
                 {"app-counts-changelog",
                  {.role = TopicRole::changelog,
                   .id = "C",
                   .partitions = 2,
                   .is_trusted = true,
                   .unfilled = {0, 1},
                   .begins_at = 5,
                   .store_kind = "window",
                   .feeds = {"a", "b"}}}},
      .patterns = {"x .*"}};
  CHECK(encode_record(record) == version_1);
  CHECK(decode_record(version_1).value() == record);
  CHECK(decode_record(version_1 + "novelty x y=z\ninput in novel=1\n").value() == record);
  for (const char* text : {"", "version 2\n", "version 1\ninput\n", "version 1\ninput a started=x\n",
                           "version 1\ninput a starts=1\n", "version 1\ninput a partitions=-1\n"}) {
    CHECK(!decode_record(text));
  }
}

TEST_CASE("A member's note counts only for the topic that it has read", "[assignment]") {
  ApplicationRecord record = decode_record(version_1).value();
  apply_note(record,
             {.topics = {{"in", {.id = "I", .started = {1}}}, {"app-counts-changelog", {.id = "C", .unfilled = {0}}}}});
  apply_note(record, {.topics = {{"in", {.id = "earlier", .started = {2}}}, {"unknown", {.started = {0}}}}});
  CHECK(record.topics.size() == 3);
  CHECK(record.topics["in"].started == std::set{0, 1});
  CHECK(record.topics["in"].starts == std::map<std::int32_t, std::int64_t>{{2, 20}});
  CHECK(record.topics["app-counts-changelog"].unfilled == std::set{1});
}

TEST_CASE("No pattern reads any application's record", "[assignment]") {
  const TopologyLayout layout{{{.source_patterns = {consumer::TopicPattern::compile(".*").value()}}}};
  const auto resolved = resolve_patterns(layout, {{"in", 1}, {"other" + std::string(record_topic_suffix), 1}}, "app");
  CHECK(resolved->subtopologies[0].source_topics == std::vector<std::string>{"in"});
}

TEST_CASE("Configs that lose data are repaired if they are defaults, and otherwise refused", "[assignment]") {
  using enum TopicUse;
  struct Case {
    TopicUse use;
    std::string wanted_policy;
    TopicConfigs set;
    TopicConfigs repairs;
    TopicConfigs faults;
    TopicConfigs chosen{};
  };
  const TopicConfigs for_ever{{"retention.ms", "-1"}};
  const std::vector<Case> cases{
      {key_value_changelog, "compact", {{"cleanup.policy", "compact"}}, {}, {}},
      {key_value_changelog, "compact", {}, {}, {{"cleanup.policy", "compact"}}},
      {key_value_changelog, "compact", {{"cleanup.policy", "compact,delete"}}, {}, {{"cleanup.policy", "compact"}}},
      {key_value_changelog, "compact", {{"cleanup.policy", "compact,delete"}, {"retention.ms", "-1"}}, {}, {}},
      {key_value_changelog, "compact,delete", {{"cleanup.policy", "compact,delete"}}, {}, {}},
      {repartition, "delete", {}, for_ever, {}},
      {repartition, "delete", {{"retention.ms", "9223372036854775807"}}, {}, {}},
      {repartition, "delete", {{"retention.ms", "5"}}, {}, for_ever},
      {repartition, "delete", {{"retention.ms", "-1"}, {"retention.bytes", "5"}}, {}, {{"retention.bytes", "-1"}}},
      {repartition,
       "delete",
       {{"retention.ms", "-1"}, {"cleanup.policy", "compact"}},
       {},
       {{"cleanup.policy", "delete"}}},
      {repartition,
       "delete",
       {{"retention.ms", "-1"}, {"message.timestamp.type", "LogAppendTime"}},
       {},
       {{"message.timestamp.type", "CreateTime"}}},
      {windowed_changelog,
       "compact,delete",
       {{"cleanup.policy", "compact,delete"}, {"retention.ms", "5"}},
       for_ever,
       {}},
      {windowed_changelog, "compact,delete", {{"retention.ms", "5"}}, {}, {}, {{"retention.ms", "5"}}},
      {windowed_changelog,
       "delete",
       {{"cleanup.policy", "compact,delete"}, {"retention.ms", "-1"}},
       {},
       {{"cleanup.policy", "delete"}}}};
  for (std::size_t index = 0; index < cases.size(); ++index) {
    CAPTURE(index);
    const Case& each = cases[index];
    std::map<std::string, ConfigEntry> actual{{"cleanup.policy", {"delete", ConfigSource::default_value}},
                                              {"retention.ms", {"604800000", ConfigSource::default_value}},
                                              {"retention.bytes", {"-1", ConfigSource::default_value}}};
    for (const auto& [key, value] : each.set) actual[key] = {value, ConfigSource::topic};
    const TopicConfigs wanted{{"cleanup.policy", each.wanted_policy}, {"message.timestamp.type", "CreateTime"}};
    const ConfigVerdict verdict = judge_configs(each.use, wanted, each.chosen, actual);
    CHECK(verdict.repairs == each.repairs);
    CHECK(verdict.faults == each.faults);
  }
}

using Placement = std::function<std::uint32_t(const std::string&)>;

KeySample sample_of(const std::string& topic, int first, int count, const Placement& place) {
  KeySample sample{topic};
  for (int number = first; number < first + count; ++number) {
    const std::string key = "key-" + std::to_string(number);
    sample.keys[key].insert(static_cast<std::int32_t>(place(key) % 4));
  }
  return sample;
}

TEST_CASE("Joined topics may have any partitioner, if it is the same", "[assignment]") {
  const auto by = [](Partitioner partitioner) -> Placement {
    return [partitioner](const std::string& key) { return producer::hash_key(partitioner, key).value(); };
  };
  const Placement java = by(Partitioner::murmur2);
  const Placement librdkafka = by(Partitioner::consistent);
  const Placement own = [](const std::string& key) { return static_cast<std::uint32_t>(key.back()); };
  const Placement other = [](const std::string& key) { return static_cast<std::uint32_t>(key.back() + 1); };
  const auto culprit = [](const std::vector<KeySample>& sides) {
    const auto refusal = find_misplaced_keys(sides, 4, "app");
    return refusal ? refusal->topic().value() : "";
  };
  for (const Placement& both : {java, librdkafka, own}) {
    for (const int count : {1, 3, 100})
      CHECK(culprit({sample_of("a", 0, count, both), sample_of("b", 1, 100, both)}).empty());
  }
  CHECK(culprit({sample_of("a", 0, 100, java), sample_of("b", 500, 100, librdkafka)}) == "b");
  CHECK(culprit({sample_of("a", 0, 100, own), sample_of("b", 500, 100, java)}) == "a");
  CHECK(!culprit({sample_of("a", 0, 100, own), sample_of("b", 90, 100, other)}).empty());
  CHECK(culprit({{"repartition", true}, sample_of("b", 0, 20, librdkafka)}) == "b");
  CHECK(culprit({{"repartition", true}, sample_of("b", 0, 20, java)}).empty());

  KeySample everywhere = sample_of("b", 0, 100, own);
  for (auto& [key, places] : everywhere.keys) places = {0, 1, 2, 3};
  CHECK(culprit({sample_of("a", 0, 100, librdkafka), everywhere}).empty());
}

TEST_CASE("A task whose changelog is not refilled goes to the instance with the latest copy", "[assignment]") {
  ApplicationState state;
  for (const std::int32_t partition : {0, 1}) state.tasks.push_back({{0, partition}, {{"in", partition}}, true, true});
  state.instances = {{{{1}}, {{"a", {{{0, 0}}, {{0, 1}}}}}}, {{{2}}, {{"b"}}}};
  const OffsetSums sums{{Uuid{{1}}, {{{0, 0}, 5}}}, {Uuid{{2}}, {{{0, 0}, 90}, {{0, 1}, 90}}}};
  pin_to_copies(state, sums, {{0, 0}, {0, 1}});
  const auto tasks = default_task_assignor()->assign(state).value().threads.at("b");
  CHECK(std::ranges::count(tasks, TaskRole::active, &AssignedTask::role) == 2);
}

}  // namespace
}  // namespace weir::streams::stored_state_test
