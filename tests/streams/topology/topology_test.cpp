#include <bit>
#include <iterator>
#include <sstream>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::topology_test {
namespace {

namespace ws = streams;
using namespace std::string_literals;
using Strings = std::vector<std::string>;
using Text = std::optional<std::string>;
using StringRecord = ws::Record<std::string, std::string>;

const TopicPartition in{"in", 0};

Strings split_words(const std::string& line) {
  std::istringstream text(line);
  return {std::istream_iterator<std::string>(text), {}};
}

Strings node_names(const ws::Subtopology& subtopology) {
  Strings names;
  for (const auto& node : subtopology.nodes) names.push_back(node.name);
  return names;
}

ws::Plan plan_of(const ws::Builder& builder) { return ws::make_plan(builder.build(), "app").value(); }

std::string complaint(const ws::Topology& topology) {
  const auto plan = ws::make_plan(topology, "app");
  REQUIRE(!plan);
  CHECK(plan.error().code() == ErrorCode::invalid_topology);
  return plan.error().message();
}

template <class T>
std::string bytes_of(const T& value) {
  std::string bytes;
  ws::Serde<T>::serialize(value, bytes);
  return bytes;
}

template <class T>
void check_serde(const T& value, const std::string& bytes) {
  CHECK(bytes_of(value) == bytes);
  T read{};
  CHECK(ws::Serde<T>::deserialize(bytes, read));
  CHECK(read == value);
  CHECK(!ws::Serde<T>::deserialize(bytes + "0", read));
  CHECK(!ws::Serde<T>::deserialize("", read));
}

/// Writes a string backwards.
struct Backwards {
  static void serialize(const std::string& value, std::string& out) { out.append(value.rbegin(), value.rend()); }
  static Result<void> deserialize(std::string_view bytes, std::string& value) {
    value.assign(bytes.rbegin(), bytes.rend());
    return {};
  }
};

const auto by_value = [](const auto&, const auto& value) { return value; };

TEST_CASE("Built-in serdes have Java's bytes") {
  check_serde<std::int16_t>(-2, "\xff\xfe");
  check_serde<std::int32_t>(0x01020304, "\1\2\3\4");
  check_serde<std::int64_t>(1000, "\0\0\0\0\0\0\x03\xe8"s);
  check_serde(1.5F, "\x3f\xc0\0\0"s);
  check_serde(-2.0, "\xc0\0\0\0\0\0\0\0"s);
  check_serde(true, "\1");
  check_serde(false, "\0"s);
  check_serde(Uuid{{0x12, 0x3e, 0x45, 0x67, 0xe8, 0x9b, 0x12, 0xd3, 0xa4, 0x56, 0x42, 0x66, 0x14, 0x17, 0x40, 0}},
              "123e4567-e89b-12d3-a456-426614174000");
  CHECK(bytes_of(std::bit_cast<double>(0xfff8000000000123)) == "\x7f\xf8\0\0\0\0\0\0"s);
  CHECK(bytes_of("h\xc3\xa9"s) == "h\xc3\xa9");

  bool flag = false;
  CHECK(!ws::Serde<bool>::deserialize("\2", flag));
  Uuid id;
  CHECK(!ws::Serde<Uuid>::deserialize("123e4567+e89b-12d3-a456-426614174000", id));
  CHECK(!ws::Serde<Uuid>::deserialize("123e4567-e89b-12d3-a456-42661417400g", id));
}

TEST_CASE("Null and empty stay apart from source to sink") {
  ws::Builder builder;
  builder.stream<ws::Ignored, Text>("in").to("out");
  ThreadRig rig(builder.build());
  rig.kafka.append(in, std::nullopt, "");
  rig.kafka.append(in, "", std::nullopt);
  rig.kafka.append(in, "k", "v");
  rig.commit();
  CHECK(rig.read("out") == Strings{"null=", "=null", "k=v"});
}

TEST_CASE("A null in a type that cannot hold it is an error that names the record and the cure") {
  ThreadRig rig(scripted_topology({}));
  rig.kafka.append(in, "k", std::nullopt);
  CHECK_THROWS_WITH(rig.run(), mentions("value") && mentions("std::optional") && mentions("in-0, offset 0"));
}

TEST_CASE("Word count runs through a repartition topic and a changelog with Java's names and bytes") {
  ws::Builder builder;
  builder.stream<ws::Ignored, std::string>("lines")
      .flat_map_values(split_words)
      .group_by([](const auto&, const std::string& word) { return word; })
      .count({.name = "counts"})
      .to_stream()
      .to("word-counts");
  ThreadRig rig(builder.build());
  rig.kafka.append({"lines", 0}, std::nullopt, "to be to", 20);
  rig.kafka.append({"lines", 0}, std::nullopt, "be", 10);
  rig.commit();
  rig.commit();

  const std::string one = bytes_of<std::int64_t>(1);
  const std::string two = bytes_of<std::int64_t>(2);
  CHECK(rig.read("app-counts-repartition") == Strings{"to=to", "be=be", "to=to", "be=be"});
  CHECK(rig.read("word-counts") == Strings{"to=" + one, "be=" + one, "to=" + two, "be=" + two});
  CHECK(rig.read("app-counts-changelog") == rig.read("word-counts"));
  // An aggregate's timestamp never falls.
  CHECK(rig.kafka.logs[{"word-counts", 0}].records.back().timestamp == 20);
  CHECK(rig.kafka.logs[{"app-counts-changelog", 0}].records.back().timestamp == 20);
}

TEST_CASE("The DSL numbers its nodes as Java does") {
  ws::Builder builder;
  const auto stream = builder.stream<std::string, std::string>("in");

  SECTION("without names") {
    stream.group_by(by_value).count().to_stream().to("out");
    const auto plan = plan_of(builder);
    CHECK(node_names(plan.subtopologies.at(0)) == Strings{"KSTREAM-SOURCE-0000000000", "KSTREAM-KEY-SELECT-0000000001",
                                                          "KSTREAM-FILTER-0000000005", "KSTREAM-SINK-0000000004"});
    CHECK(node_names(plan.subtopologies.at(1)) == Strings{"KSTREAM-SOURCE-0000000006", "KSTREAM-AGGREGATE-0000000003",
                                                          "KTABLE-TOSTREAM-0000000007", "KSTREAM-SINK-0000000008"});
    const auto layout = plan.layout().subtopologies.at(1);
    CHECK(layout.repartition_sources.at(0).name == "app-KSTREAM-AGGREGATE-STATE-STORE-0000000002-repartition");
    CHECK(layout.changelogs.at(0).name == "app-KSTREAM-AGGREGATE-STATE-STORE-0000000002-changelog");
  }
  SECTION("a named store uses no number, and a grouping's name comes before it") {
    stream.group_by(by_value, {.name = "words"}).count({.name = "counts"}).to_stream();
    const auto plan = plan_of(builder);
    CHECK(node_names(plan.subtopologies.at(0)) ==
          Strings{"KSTREAM-SOURCE-0000000000", "words", "words-repartition-filter", "words-repartition-sink"});
    CHECK(node_names(plan.subtopologies.at(1)) ==
          Strings{"words-repartition-source", "KSTREAM-AGGREGATE-0000000002", "KTABLE-TOSTREAM-0000000006"});
    CHECK(plan.source_topics() == Strings{"in", "app-words-repartition"});
  }
  SECTION("a count with an unnamed store skips a number") {
    stream.group_by_key().count({});
    CHECK(plan_of(builder).subtopologies.at(0).stores.at(0).spec.name == "KSTREAM-AGGREGATE-STATE-STORE-0000000002");
  }
  SECTION("a named node uses a number, but a named processor does not") {
    stream.map_values(by_value, "named").process(Scripted<>::supplier({}), {}, "own").for_each(by_value);
    CHECK(node_names(plan_of(builder).subtopologies.at(0)) ==
          Strings{"KSTREAM-SOURCE-0000000000", "named", "own", "KSTREAM-FOREACH-0000000002"});
  }
}

TEST_CASE("Only an aggregation after a possible change of key repartitions") {
  ws::Builder builder;
  const auto stream = builder.stream<std::string, std::string>("in");
  const auto keep = [](const auto&, const auto&) { return true; };
  std::size_t expected = 2;
  SECTION("new values") {
    stream.filter(keep).map_values(by_value).group_by_key().count();
    expected = 1;
  }
  SECTION("a new key without an aggregation") {
    stream.select_key(by_value).to("out");
    expected = 1;
  }
  SECTION("a new key further up") { stream.select_key(by_value).filter(keep).group_by_key().count(); }
  SECTION("a processor") { stream.process(Scripted<>::supplier({})).group_by_key().count(); }
  SECTION("two counts of a named grouping") {
    const auto grouped = stream.group_by(by_value, {.name = "shared"});
    grouped.count();
    grouped.count();
  }
  CHECK(plan_of(builder).subtopologies.size() == expected);
}

TEST_CASE("Records go depth first, to children in order, and keep timestamp and headers") {
  const std::vector<HeaderView> headers{{"h", "1"}};
  Strings seen;
  const auto note = [&](const std::string& branch) {
    return [&seen, branch](const std::string&, const std::string& value) { seen.push_back(branch + value); };
  };
  ws::Builder builder;
  const auto words = builder.stream<std::string, std::string>("in")
                         .process(Scripted<>::supplier({.process =
                                                            [&](auto& self, StringRecord record) {
                                                              record.headers = headers;
                                                              self.forward(record);
                                                            }}))
                         .flat_map_values(split_words);
  words.for_each(note("1"));
  words.filter([](const auto&, const auto& word) { return word != "b"; })
      .map_values([](const std::string& key, const std::string& word) { return key + word; })
      .select_key(by_value)
      .to("out");
  words.for_each(note("2"));
  ThreadRig rig(builder.build());
  rig.kafka.append(in, "k", "a b", 42);
  rig.commit();

  CHECK(seen == Strings{"1a", "2a", "1b", "2b"});
  REQUIRE(rig.read("out") == Strings{"ka=ka"});
  CHECK(rig.kafka.logs[{"out", 0}].records[0].timestamp == 42);
  CHECK(rig.kafka.logs[{"out", 0}].records[0].headers == std::vector<Header>{{"h", "1"}});
}

TEST_CASE("Null keys stop at a repartition, and null values at a count") {
  ws::Builder builder;
  builder.stream<Text, Text>("in")
      .group_by([](const Text& key, const Text&) { return key; })
      .count({.name = "n"})
      .to_stream()
      .to("out");
  ThreadRig rig(builder.build());
  rig.kafka.append(in, std::nullopt, "v");
  rig.kafka.append(in, "k", std::nullopt);
  rig.kafka.append(in, "", "");
  rig.commit();
  rig.commit();
  CHECK(rig.read("app-n-repartition") == Strings{"k=null", "="});
  CHECK(rig.read("out") == Strings{"=" + bytes_of<std::int64_t>(1)});
}

TEST_CASE("A serde that is given to a source holds downstream until another is given") {
  ws::Builder builder;
  const auto stream = builder.stream<std::string, std::string>("in", {.key_serde = Backwards{}});
  stream.group_by_key().count({.name = "n"});
  stream.to("same");
  stream.to("plain", {.key_serde = ws::Serde<std::string>{}});
  ThreadRig rig(builder.build());
  rig.kafka.append(in, "abc", "v");
  rig.commit();
  CHECK(rig.read("same") == Strings{"abc=v"});
  CHECK(rig.read("plain") == Strings{"cba=v"});
  CHECK(rig.kafka.logs[{"app-n-changelog", 0}].records.at(0).key == "abc");
}

TEST_CASE("Sub-topologies are linked by edges and stores, cut by topics, and numbered by their first node") {
  ws::Topology topology;
  topology.add_store<std::string, std::string>({.name = "shared", .changelog_configs = {{"segment.ms", "5"}}});
  const auto a = topology.add_source<std::string, std::string>("a", {"a"});
  const auto b = topology.add_source<std::string, std::string>("b", {"b"});
  const auto c = topology.add_source<std::string, std::string>("c", {"c"});
  topology.add_processor("after-c", Scripted<>::supplier({}), {c}, {"shared"});
  topology.add_processor("after-a", Scripted<>::supplier({}), {a}, {"shared"});
  topology.add_sink("sink", "out", {topology.add_repartition("r", {b}, {.partitions = 3})});

  const auto plan = ws::make_plan(topology, "app").value();
  REQUIRE(plan.subtopologies.size() == 3);
  CHECK(node_names(plan.subtopologies[0]) == Strings{"a", "c", "after-c", "after-a"});
  CHECK(node_names(plan.subtopologies[1]) == Strings{"b", "r-repartition-sink"});
  CHECK(node_names(plan.subtopologies[2]) == Strings{"r-repartition-source", "sink"});
  const auto layout = plan.layout().subtopologies;
  CHECK(layout[0].source_topics == Strings{"a", "c"});
  CHECK(layout[0].changelogs.at(0).configs.at("segment.ms") == "5");
  CHECK((layout[0].stateful && !layout[1].stateful));
  CHECK(layout[1].repartition_sinks.at(0).name == "app-r-repartition");
  CHECK(layout[2].repartition_sources.at(0).partitions == 3);
}

TEST_CASE("A faulty topology is refused with the name of the fault") {
  ws::Topology topology;
  CHECK_THAT(complaint(topology), mentions("no source"));
  const auto source = topology.add_source<std::string, std::string>("source", {"in"});
  std::string expected;
  SECTION("a name twice") {
    topology.add_sink("source", "out", {source});
    expected = "two nodes are named 'source'";
  }
  SECTION("a topic twice") {
    topology.add_source<std::string, std::string>("again", {"in"});
    expected = "'in' is read twice";
  }
  SECTION("a pattern that matches another source's topic") {
    topology.add_pattern_source<std::string, std::string>("again", {"i."});
    expected = "'in' is read twice";
  }
  SECTION("a malformed pattern") {
    topology.add_pattern_source<std::string, std::string>("broken", {"("});
    expected = "'(' is not a topic pattern";
  }
  SECTION("an unknown store") {
    topology.add_processor("p", Scripted<>::supplier({}), {source}, {"nowhere"});
    expected = "'nowhere'";
  }
  SECTION("an unknown parent") {
    topology.add_sink("sink", "out", {ws::Node<std::string, std::string>{"stranger"}});
    expected = "'stranger'";
  }
  SECTION("a parent of other types") {
    topology.add_sink("sink", "out", {ws::Node<std::string, double>{"source"}});
    expected = "types of records";
  }
  SECTION("a store name that cannot be part of a topic's") {
    topology.add_store<std::string, std::string>({.name = "my store"});
    expected = "'app-my store-changelog'";
  }
  CHECK_THAT(complaint(topology), mentions(expected));
}

TEST_CASE("A processor may forward to one child") {
  ws::Topology topology;
  const auto route = [](auto& self, const StringRecord& record) { self.forward(record, record.key); };
  const auto router = topology.add_processor("router", Scripted<>::supplier({.process = route}),
                                             {topology.add_source<std::string, std::string>("source", {"in"})});
  topology.add_sink("left", "l", {router});
  topology.add_sink("right", "r", {router});
  ThreadRig rig(topology);
  rig.kafka.append(in, "right", "v");
  rig.commit();
  CHECK(rig.read("l").empty());
  CHECK(rig.read("r") == Strings{"right=v"});
  rig.kafka.append(in, "middle", "v");
  CHECK_THROWS_WITH(rig.run(), mentions("no child named 'middle'"));
}

TEST_CASE("Misuse of the processor context is an error that says what is wrong") {
  const auto failure = [](std::function<void(Scripted<>&)> init) {
    ThreadRig(scripted_topology({.init = std::move(init)})).run();
  };
  CHECK_THROWS_WITH(failure([](Scripted<>& self) { self.context().store<std::string, std::string>("other"); }),
                    mentions("'script' is not connected to a store 'other'"));
  CHECK_THROWS_WITH(failure([](Scripted<>& self) { self.context().store<std::string, double>("store"); }),
                    mentions("other key or value types"));
  CHECK_THROWS_WITH(failure([](Scripted<>& self) { self.forward({"k", "v"}); }), mentions("cannot forward in init()"));
  CHECK_THROWS_WITH(
      failure([](Scripted<>& self) { self.context().schedule({}, ws::PunctuationType::stream_time, [](auto) {}); }),
      mentions("at least 1 ms"));
}

}  // namespace
}  // namespace weir::test::topology_test
