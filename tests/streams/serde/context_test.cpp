#include <chrono>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "streams/src/serde/packed_headers.hpp"
#include "tests/serde/labelled_serde.hpp"
#include "tests/support/catch.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using test::LabelledSerde;
using Text = std::string;
using MaybeText = std::optional<Text>;

Text first_letter(const Text& text) { return text.substr(0, 1); }
Text both(const Text& left, const Text& right) { return left + "+" + right; }

/// Every operator that calls a serde itself.
Topology all_that_serializes(const AnySerde<Text>& serde) {
  Builder builder;
  const Produced<Text, MaybeText> updates{serde, serde};
  const auto events = builder.stream<Text, Text>("events", {serde, serde});
  const auto others = builder.stream<Text, Text>("others", {serde, serde});
  const auto left = builder.table<Text, Text>("left", {serde, serde});
  const auto right = builder.table<Text, Text>("right", {serde, serde});
  const auto global = builder.global_table<Text, Text>("global", {serde, serde});

  events
      .outer_join(
          others, [](const Text* a, const Text* b) { return both(a ? *a : "", b ? *b : ""); },
          JoinWindows::within(5ms, 0ms))
      .to("joined", {serde, serde});
  events.join(global, [](const Text& key, const Text&) { return key; }, both).to("looked-up", {serde, serde});
  events.group_by_key()
      .windowed_by(TimeWindows{.size = 10ms, .grace = 0ms})
      .reduce([](Text& all, const Text& next) { all += next; })
      .suppress(UntilWindowCloses{})
      .to_stream()
      .map([](const Windowed<Text>& key, const MaybeText& all) {
        return std::pair(key.key + std::to_string(key.window.start), all);
      })
      .to("windows", updates);
  left.foreign_key_join(right, first_letter, both).to_stream().to("by-foreign-key", updates);
  left.join(right, both)
      .group_by([](const Text&, const Text& value) { return std::pair(first_letter(value), value); },
                {.key_serde = serde, .value_serde = serde})
      .aggregate(
          Text(), [](const Text&, const Text& value, Text& all) { all.append(value.size(), 'x'); },
          [](const Text&, const Text& value, Text& all) { all.resize(all.size() - value.size()); },
          {.name = "sizes", .value_serde = serde})
      .to_stream()
      .to("regrouped", updates);
  return builder.build();
}

std::map<Text, std::multimap<Text, Text>> results_with(const AnySerde<Text>& serde, unsigned seed) {
  TestDriver driver(all_that_serializes(serde), {.partitions = 3});
  std::mt19937 random(seed);
  const auto word = [&](std::size_t longest) {
    return Text(1 + random() % longest, static_cast<char>('a' + random() % 5));
  };
  const std::vector<Text> topics{"events", "others", "left", "right", "global"};
  for (Timestamp time = 0; time < 200; ++time) {
    driver.input<Text, Text>(topics[random() % topics.size()], serde, serde).pipe(word(1), word(4), time);
    if (time % 50 == 49) driver.restart();
  }
  for (const char* topic : {"events", "others"}) {
    for (char key = 'a'; key <= 'z'; ++key) driver.input<Text, Text>(topic, serde, serde).pipe({key, '!'}, "end", 1000);
  }
  std::map<Text, std::multimap<Text, Text>> results;
  for (const char* topic : {"joined", "looked-up", "windows"}) {
    for (auto& pair : driver.output<Text, Text>(topic, serde, serde).read_pairs()) {
      if (!pair.first.ends_with('!')) results[topic].insert(pair);
    }
  }
  for (const char* topic : {"by-foreign-key", "regrouped"}) {
    for (auto& row : driver.output<Text, MaybeText>(topic, serde, serde).read_table()) results[topic].insert(row);
  }
  return results;
}

TEST_CASE("a serde that needs its headers and its topic gives the same results as a plain one, through restarts") {
  const unsigned seed = GENERATE(1U, 2U);
  const auto expected = results_with({}, seed);
  REQUIRE(expected.size() == 5);
  const auto found = results_with(LabelledSerde(), seed);
  for (const auto& [topic, records] : expected) {
    INFO(topic);
    const auto in_order = [](const auto& pairs) {
      return std::multiset<std::pair<Text, Text>>(pairs.begin(), pairs.end());
    };
    CHECK(in_order(found.at(topic)) == in_order(records));
  }
}

TEST_CASE("a changelog has a value's own bytes, and its headers as those of the record") {
  Builder builder;
  builder.table<Text, Text>("in", {}, {.name = "rows", .value_serde = LabelledSerde()});
  TestDriver driver(builder.build());
  driver.input<Text, Text>("in", {}, LabelledSerde()).pipe({.key = "k", .value = "ab", .headers = {{"trace", "t"}}});
  REQUIRE(driver.written().size() == 1);
  CHECK(driver.written()[0].value == "de");
  CHECK(driver.written()[0].headers == std::vector<Header>{{"value-label", "\3test-rows-changelog"}});
  driver.restart();
  CHECK(driver.store<Text, Text>("rows").get("k") == "ab");
}

TEST_CASE("a windowed serde passes the context on to that of its key") {
  const TimeWindowedSerde<Text> serde(10ms, LabelledSerde());
  RecordWriter<Windowed<Text>, Text> writer(serde);
  const ProducerRecord record = writer.write("topic", {"key", {20, 30}}, "value").value();
  REQUIRE(record.headers.size() == 1);
  SerdeHeaders headers(record.headers);
  Windowed<Text> key;
  serde.deserialize(*record.key, key, SerdeContext{"topic", RecordPart::key, &headers}).value();
  CHECK(key == Windowed<Text>{"key", {20, 30}});
}

TEST_CASE("packed headers come back, also from a value that looks packed itself") {
  const std::vector<HeaderView> some{{"a", "1"}, {"", std::nullopt}};
  Text packed = "value";
  pack_headers(some, packed, 0);
  std::vector<HeaderView> found;
  CHECK(unpack_headers(packed, found).value() == "value");
  CHECK(found == some);
  for (std::size_t size = 8; size < packed.size() - 5; ++size)
    CHECK_FALSE(unpack_headers(packed.substr(0, size), found));

  Text twice = packed;
  pack_headers({}, twice, 0);
  CHECK(unpack_headers(twice, found).value() == packed);
  CHECK(found.empty());

  Text bare = "value";
  pack_headers({}, bare, 0);
  CHECK(bare == "value");
}

}  // namespace
}  // namespace weir::streams
