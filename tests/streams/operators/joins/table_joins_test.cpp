#include <map>
#include <random>

#include "tests/streams/operators/joins/joining.hpp"

// What the comparison with Java's driver cannot show: caches, races, several partitions and errors.

namespace weir::test::joining {
namespace {

using namespace std::string_literals;
using Contents = std::map<std::string, std::string>;

/// The first letter, but null for 'n'.
Text foreign_key(const std::string& value) { return value[0] == 'n' ? Text() : value.substr(0, 1); }

Contents result_of(ws::TestDriver& driver) { return driver.output<std::string, Text>("out").read_table(); }

TEST_CASE("a join of tables loses its row when both sides are deleted between two flushes") {
  ws::Builder builder;
  const Rows left = table(builder, "left");
  left.join(table(builder, "right"), both).to_stream().to("out");
  ws::TestDriver driver(builder.build(), {.commit_each_record = false});
  pipe(driver, "left", "a", "1");
  pipe(driver, "right", "a", "x");
  driver.commit();
  CHECK(read(driver) == Lines{"a=1+x@0"});
  pipe(driver, "left", "a", std::nullopt);
  pipe(driver, "right", "a", std::nullopt);
  driver.commit();
  CHECK(read(driver) == Lines{"a=-@0"});
}

TEST_CASE("a foreign-key join ends up right when updates overtake the answers") {
  const bool is_inner = GENERATE(true, false);
  // Each letter of an input is one update, so that they are all sent before the first is answered. 'd' deletes.
  const auto updates = [](const std::string& letters) {
    std::vector<Text> values;
    for (const char letter : letters) {
      values.push_back(letter == 'd' ? Text() : letter + std::to_string(values.size()));
    }
    return values;
  };
  ws::Builder builder;
  const Rows right = table(builder, "right");
  const Rows left = builder.stream<std::string, std::string>("left").flat_map_values(updates).to_table(
      {.name = "rows", .caching = false});
  (is_inner ? left.foreign_key_join(right, foreign_key, both) : left.foreign_key_left_join(right, foreign_key, both))
      .to_stream()
      .to("out");
  ws::TestDriver driver(builder.build(), {.topics = {{"left", 2}, {"right", 3}}});
  pipe(driver, "right", "a", "A");
  pipe(driver, "right", "b", "B");

  std::mt19937 random(1);
  Contents expected;
  for (int row = 0; row < 200; ++row) {
    const std::string key = std::to_string(row);
    std::string letters(1 + random() % 4, ' ');
    for (char& letter : letters) letter = "abcdn"[random() % 5];
    pipe(driver, "left", key, "a");
    pipe(driver, "left", key, letters);
    const Text last = updates(letters).back();
    const Text partner = letters.back() == 'a' ? "A" : letters.back() == 'b' ? "B" : Text();
    if (last && (partner || !is_inner)) expected[key] = both(last, partner);
  }
  CHECK(result_of(driver) == expected);
}

TEST_CASE("a foreign-key join follows tables that are not partitioned by hash") {
  const auto by_letter = [](const std::string& key, std::int32_t count) { return key[0] % count; };
  const bool has_left_partitioner = GENERATE(false, true);
  ws::TableJoined<std::string, std::string> options{.name = "j", .other_partitioner = by_letter};
  if (has_left_partitioner) options.partitioner = by_letter;
  ws::Builder builder;
  const Rows left = table(builder, "left");
  left.foreign_key_join(table(builder, "right"), foreign_key, both, {}, options).to_stream().to("out");
  ws::TestDriver driver(builder.build(), {.partitions = 4});
  const auto put = [&](const char* topic, const std::string& key, const std::string& value) {
    driver.input<std::string, std::string>(topic).pipe({.key = key, .value = value, .partition = key[0] % 4});
  };
  put("right", "a", "A");
  put("left", "w", "a");
  put("left", "x", "b");
  put("left", "y", "c");
  driver.restart();
  put("right", "b", "B");
  put("right", "c", "C");
  CHECK(result_of(driver) == Contents{{"w", "a+A"}, {"x", "b+B"}, {"y", "c+C"}});
  const auto first = driver.output<std::string, std::string>("test-j-subscription-registration-topic").read();
  CHECK(first.value.ends_with("w\0\0\0\3"s));
}

TEST_CASE("a join of tables that cannot work is refused with the reason") {
  ws::Builder builder;
  const Rows left = table(builder, "left");
  const Rows right = table(builder, "right");
  SECTION("partitions") {
    left.join(right, both).to_stream().to("out");
    CHECK_THAT(refusal(builder, {.topics = {{"left", 2}, {"right", 3}}}), mentions("partition"));
  }
  SECTION("serde") {
    struct Opaque {};
    const auto opaque = right.map_values([](const std::string&) { return Opaque{}; }, "opaque");
    left.foreign_key_join(opaque, foreign_key, [](const std::string& value, const Opaque&) { return value; });
    CHECK_THAT(refusal(builder), mentions("needs the serdes of the table 'opaque'"));
  }
}

}  // namespace
}  // namespace weir::test::joining
