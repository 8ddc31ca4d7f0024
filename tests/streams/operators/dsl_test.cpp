#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "streams/src/topology/plan.hpp"
#include "tests/support/catch.hpp"

// What the comparison with Java's driver cannot show: partitions, caches, the plan and mistakes.

namespace weir::test::dsl_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using namespace std::string_literals;
using std::string;
using Strings = std::vector<string>;
using Text = std::optional<string>;

struct NoSerde {
  string text;
};

string value_of(const string& /*key*/, const string& value) { return value; }
NoSerde wrap(const string& value) { return {value}; }
void append(const string& /*key*/, const string& value, string& all) { all += value; }
std::pair<string, string> swapped(const string& key, const string& value) { return {value, key}; }

ws::Plan plan_of(const ws::Builder& builder) { return ws::make_plan(builder.build(), "app").value(); }

string complaint(const ws::Builder& builder) {
  const auto plan = ws::make_plan(builder.build(), "app");
  REQUIRE(!plan);
  CHECK(plan.error().code() == ErrorCode::invalid_topology);
  return plan.error().message();
}

/// As "key=value@partition".
Strings read(ws::TestDriver& driver, const string& topic) {
  Strings records;
  for (const auto& record : driver.output<string, Text>(topic).read_records()) {
    records.push_back(record.key + "=" + record.value.value_or("null") + "@" + std::to_string(*record.partition));
  }
  return records;
}

TEST_CASE("A partitioner may choose one partition, several, none, or leave it to the key") {
  const auto choose = [](std::string_view topic, const string&, const string& value,
                         std::int32_t count) -> ws::PartitionChoice {
    CHECK(topic == "out");
    if (value == "last") return count - 1;
    if (value == "several") return ws::PartitionChoice::each_of({4, 1, 4});
    if (value == "none") return ws::PartitionChoice::each_of({});
    if (value == "beyond") return count;
    return {};
  };
  ws::Builder builder;
  const auto in = builder.stream<string, string>("in");
  in.to("hashed");
  in.to("out", {.partitioner = choose});
  ws::TestDriver driver(builder.build(), {.topics = {{"out", 7}, {"hashed", 7}}});
  auto input = driver.input<string, string>("in");
  for (const char* value : {"last", "several", "none", "key"}) input.pipe("k", value);

  CHECK(read(driver, "out") == Strings{"k=last@6", "k=several@1", "k=several@4", read(driver, "hashed").back()});
  CHECK_THROWS_WITH(input.pipe("k", "beyond"), mentions("out"));
}

TEST_CASE("A repartition takes its own partitioner and partition count") {
  ws::Builder builder;
  builder.stream<string, string>("in").repartition(
      {.partitions = 5, .partitioner = [](auto, const auto&, const auto&, std::int32_t count) { return count - 1; }},
      "wide");
  ws::TestDriver driver(builder.build());
  driver.input<string, string>("in").pipe("k", "v");
  CHECK(read(driver, "test-wide-repartition") == Strings{"k=v@4"});
}

TEST_CASE("All windows of a key go to the partition of that key") {
  ws::Builder builder;
  const auto in = builder.stream<string, string>("in");
  in.to("plain");
  const auto windowed = in.select_key(
      [](const string& key, const string& start) { return ws::Windowed<string>{key, {std::stoi(start), 100}}; });
  windowed.to("time", {.key_serde = ws::TimeWindowedSerde<string>(10ms)});
  windowed.to("session", {.key_serde = ws::SessionWindowedSerde<string>()});
  ws::TestDriver driver(builder.build(), {.partitions = 11});
  for (int i = 0; i < 20; ++i)
    driver.input<string, string>("in").pipe("key" + std::to_string(i % 5), std::to_string(i));

  const auto& written = driver.written();
  REQUIRE(written.size() == 60);
  for (std::size_t i = 0; i < written.size(); ++i) CHECK(written[i].partition == written[i - i % 3].partition);
}

TEST_CASE("A cached table forwards each key's latest value at a commit, with the last flushed one as the old value") {
  ws::Builder builder;
  const auto rows = builder.table<string, string>("in");
  rows.to_stream().to("rows");
  const auto remove = [](const string&, const string& key, string& all) { all += "-" + key; };
  rows.group_by(swapped).aggregate(""s, append, remove, {.caching = false}).to_stream().to("groups");
  ws::TestDriver driver(builder.build(), {.commit_each_record = false});
  auto input = driver.input<string, Text>("in");
  input.pipe("a", "1");
  input.pipe("gone", "1");
  input.pipe("a", "2");
  input.pipe("gone", std::nullopt);
  CHECK(read(driver, "rows").empty());
  driver.commit();
  input.pipe("a", "3");
  input.pipe("a", "4");
  driver.commit();

  CHECK(read(driver, "rows") == Strings{"a=2@0", "a=4@0"});
  CHECK(read(driver, "groups") == Strings{"2=a@0", "2=a-a@0", "4=a@0"});
}

TEST_CASE("A type needs no serde where it is never serialized") {
  ws::Builder builder;
  const auto wrapped = builder.stream<string, string>("in").map_values(wrap);
  wrapped.group_by_key().count();
  wrapped.to_table().map_values([](const NoSerde& value) { return value.text + "!"; }).to_stream().to("out");
  ws::TestDriver driver(builder.build());
  driver.input<string, string>("in").pipe("k", "v");
  CHECK(read(driver, "out") == Strings{"k=v!@0"});
}

TEST_CASE("A mistake that only the whole topology shows is refused by name") {
  ws::Builder builder;
  const auto in = builder.stream<string, string>("in", {}, "source");
  string expected;
  SECTION("no serde for a repartition") {
    in.select_key(value_of).map_values(wrap).group_by_key({.name = "g"}).count();
    expected = "'g-repartition-sink' has no serde";
  }
  SECTION("no serde for a store that a later operator asks for") {
    in.map_values(wrap).to_table("t").group_by([](const string& key, const NoSerde&) { return std::pair{key, key}; });
    expected = "'t' has no serde";
  }
  SECTION("no serde for a table's changes") {
    in.to_table()
        .group_by([](const string& key, const string& value) { return std::pair{key, wrap(value)}; })
        .count({}, "n");
    expected = "'n-sink' has no serde";
  }
  SECTION("a topic read with other types") {
    builder.stream<string, Text>("in", {}, "again");
    expected = "'source' and 'again' read the same topics";
  }
  SECTION("topics that overlap") {
    builder.stream<string, string>({"in", "more"});
    expected = "'in' is read twice";
  }
  SECTION("a table on a stream's topic") {
    builder.global_table<string, string>("in");
    expected = "'in' is read twice";
  }
  SECTION("a branch after the default") {
    const auto split = in.split("s");
    split.default_branch();
    split.branch([](const string&, const string&) { return true; });
    expected = "'s' has a branch after";
  }
  SECTION("a stream of another builder") {
    ws::Builder other;
    in.merge(other.stream<string, string>("other"));
    expected = "another Builder";
  }
  SECTION("two tables with one store") {
    in.group_by_key().count({.name = "n"});
    in.group_by_key().count({.name = "n"});
    expected = "two stores are named 'n'";
  }
  SECTION("a window store without a retention") {
    builder.add_window_store<string, string>({.name = "w"}, {.size = 5ms});
    expected = "'w' needs a retention";
  }
  CHECK_THAT(complaint(builder), mentions(expected));
  CHECK_THAT(builder.build().describe(), mentions("Source: source"));
}

TEST_CASE("A built topology does not change with its builder") {
  ws::Builder builder;
  const auto table = builder.table<string, string>("in");
  const ws::Topology before = builder.build();
  table.group_by(swapped).count();
  ws::TestDriver driver(before);
  driver.input<string, string>("in").pipe("k", "v");
  CHECK(driver.written().empty());
  CHECK(plan_of(builder).subtopologies.at(0).stores.size() == 1);
}

TEST_CASE("Cogrouped topics need equal partition counts, and groups that share a topic become one") {
  ws::Builder builder;
  const auto a = builder.stream<string, string>({"a1", "a2"}).group_by_key();
  const auto b = builder.stream<string, string>("b").group_by(value_of, {.name = "b"});
  const auto c = builder.stream<string, string>("c").group_by_key();
  a.cogroup<string>(append).cogroup(b, append).aggregate("");
  c.cogroup<string>(append).cogroup(a, append).aggregate("");
  const auto layout = plan_of(builder).layout().subtopologies;
  CHECK(layout.at(0).copartition_groups == std::vector<Strings>{{"a1", "a2", "c", "app-b-repartition"}});
  CHECK(layout.at(1).copartition_groups.empty());
}

class Idle : public ws::Processor<string, string> {
 public:
  void process(const ws::Record<string, string>& /*record*/) override {}
};

std::unique_ptr<Idle> make_idle() { return std::make_unique<Idle>(); }

TEST_CASE("A global store uses up a number, but has no tasks, changelog, connections or children") {
  ws::Topology topology;
  topology.add_global_store<string, string>({.name = "g"}, "g-source", "g-topic", "g-writer", make_idle);
  const auto source = topology.add_source<string, string>("source", {"in"});
  const auto plan = ws::make_plan(topology, "app").value();
  REQUIRE(plan.globals.size() == 1);
  CHECK(plan.globals[0].topic == "g-topic");
  CHECK(plan.globals[0].subtopology.stores.at(0).changelog.empty());
  CHECK(plan.source_topics() == Strings{"in"});
  REQUIRE(plan.layout().subtopologies.size() == 1);
  CHECK(plan.layout().subtopologies[0].id == 1);

  string expected = "belongs to a global store";
  SECTION("a connection") {
    topology.add_processor("reader", make_idle, {source}, {"g"});
    expected = "'reader' lists the global store 'g'";
  }
  SECTION("a child of the source") { topology.add_sink("sink", "out", {ws::Node<string, string>{"g-source"}}); }
  SECTION("a child of the processor") { topology.add_sink("sink", "out", {ws::Node<string, string>{"g-writer"}}); }
  CHECK_THROWS_WITH(ws::make_plan(topology, "app").value(), mentions(expected));
}

TEST_CASE("A table's change is read in all of Java's forms, and a malformed one is an error") {
  const auto split = [](const string& bytes) {
    const auto parts = detail::split_delta(bytes);
    return parts ? string(parts->added.value_or("null")) + "/" + string(parts->removed.value_or("null")) : "error";
  };
  CHECK(split("old\0"s) == "null/old");
  CHECK(split("\1") == "/null");
  CHECK(split("\6newold\2") == "new/old");
  CHECK(split("old\1\3") == "null/old");
  CHECK(split("new\1\4") == "new/null");
  CHECK(split("\6newold\0\5"s) == "new/old");
  for (const string& bytes : {""s, "\2"s, "\3"s, "x\6"s, "\10abc\2"s, "\1abc\2"s, "\xff\xff\xff\xff\xff\0\2"s}) {
    CHECK(split(bytes) == "error");
  }
}

TEST_CASE("The Mermaid diagram has a box for each topic, node and store") {
  ws::Builder builder;
  builder.table<string, string>("in", {}, {.name = "in"}, "t").to_stream("a \"b\"").to("out", {}, "sink");
  CHECK(builder.build().to_mermaid() == R"x(flowchart TD
  t1[["in"]]
  t6[["out"]]
  subgraph g0 ["Sub-topology 0"]
    n0("t-source")
    n2("t")
    s3[("in")]
    n4("a #34;b#34;")
    n5("sink")
  end
  t1 --> n0
  n0 --> n2
  n2 -.- s3
  n2 --> n4
  n4 --> n5
  n5 --> t6
)x");
}

}  // namespace
}  // namespace weir::test::dsl_test
