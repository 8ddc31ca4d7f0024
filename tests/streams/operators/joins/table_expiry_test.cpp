#include <array>
#include <map>
#include <random>

#include "tests/streams/operators/joins/joining.hpp"

namespace weir::test::joining {
namespace {

using namespace std::chrono_literals;

Rows stored_table(ws::Builder& builder) { return builder.table<std::string, std::string>("in", {}, {.name = "rows"}); }

TEST_CASE("an expired row leaves the store, the changelog and what follows") {
  ws::Builder builder;
  const Rows rows = stored_table(builder).expire_after(10ms);
  rows.to_stream().to("out");
  builder.stream<std::string, std::string>("events").left_join(rows, both).to("joined");
  ws::TestDriver driver(builder.build());
  pipe(driver, "in", "a", "1", 0);
  pipe(driver, "in", "b", "2", 1);
  pipe(driver, "in", "b", "3", 9);
  driver.advance_wall_clock(1h);
  CHECK(read(driver).size() == 3);

  pipe(driver, "events", "b", "e", 18);
  CHECK(read(driver) == Lines{"a=-@10"});
  CHECK(read(driver, "test-rows-changelog").back() == "a=-@10");
  driver.restart();
  pipe(driver, "events", "a", "e", 19);
  CHECK(read(driver) == Lines{"b=-@19"});
  CHECK(read(driver, "joined") == Lines{"b=e+3@18", "a=e+-@19"});
}

TEST_CASE("an expired aggregate starts again, and is taken out of later aggregates") {
  ws::Builder builder;
  const auto counts = builder.stream<std::string, std::string>("in").group_by_key().count().expire_after(10ms);
  counts.group_by([](const std::string&, std::int64_t count) { return std::pair(std::string("all"), count); })
      .reduce([](std::int64_t& sum, std::int64_t count) { sum += count; },
              [](std::int64_t& sum, std::int64_t count) { sum -= count; })
      .to_stream()
      .to("out");
  ws::TestDriver driver(builder.build());
  pipe(driver, "in", "a", "", 0);
  pipe(driver, "in", "a", "", 1);
  pipe(driver, "in", "b", "", 11);
  pipe(driver, "in", "a", "", 12);
  CHECK(driver.output<std::string, std::int64_t>("out").read_values() == std::vector<std::int64_t>{1, 2, 3, 1, 2});
}

TEST_CASE("a table with a time to live has exactly the rows that are young enough") {
  const int seed = GENERATE(range(0, 8));
  CAPTURE(seed);
  std::mt19937 random(seed);
  ws::Builder builder;
  stored_table(builder).expire_after(15ms).to_stream().to("out");
  ws::TestDriverOptions options{.commit_each_record = false};
  options.config.statestore_cache_max_bytes = std::array{0, 300, 1'000, 1 << 20}[seed % 4];
  ws::TestDriver driver(builder.build(), options);
  std::map<std::string, Timestamp> model;
  Timestamp now = 100;
  for (int step = 0; step < 200; ++step) {
    const std::string key(1, static_cast<char>('a' + random() % 10));
    const Timestamp time = now - static_cast<Timestamp>(random() % 3 == 0 ? random() % 25 : 0);
    const bool deletes = random() % 8 == 0;
    pipe(driver, "in", key, deletes ? Text() : std::to_string(time), time);
    model[key] = deletes ? 0 : time;
    // A record without a key only moves the clock.
    now += 1 + static_cast<Timestamp>(random() % 2);
    pipe(driver, "in", std::nullopt, "", now);
    std::erase_if(model, [&](const auto& row) { return row.second + 15 <= now; });
    if (random() % 20 == 0) driver.restart();
    std::map<std::string, Timestamp> stored;
    for (const auto& row : driver.store<std::string, std::string>("rows").all()) stored[row.key] = row.timestamp;
    REQUIRE(stored == model);
  }
  driver.commit();
  std::map<std::string, Timestamp> forwarded;
  for (const auto& [key, value] : driver.output<std::string, Text>("out").read_table()) {
    forwarded[key] = std::stoll(value);
  }
  CHECK(forwarded == model);
}

TEST_CASE("a mass expiry is spread over several turns, which need no input") {
  constexpr int count = 25'000;
  int deleted = 0;
  ws::Builder builder;
  builder.stream<std::string, std::int32_t>("in")
      .flat_map([](const std::string&, std::int32_t rows) {
        std::vector<std::pair<std::int32_t, bool>> pairs;
        pairs.reserve(rows);
        for (std::int32_t key = 0; key < rows; ++key) pairs.emplace_back(key, true);
        return pairs;
      })
      .to_table({.name = "rows", .caching = false})
      .expire_after(10ms)
      .to_stream()
      .for_each([&](std::int32_t, const std::optional<bool>& value) { deleted += value ? 0 : 1; });
  ws::TestDriverOptions options{.commit_each_record = false};
  options.config.processing_guarantee = ws::ProcessingGuarantee::at_least_once;
  ws::TestDriver driver(builder.build(), options);
  driver.input<std::string, std::int32_t>("in").pipe("", count, 0);
  driver.restart();
  driver.input<std::string, std::int32_t>("in").pipe("", 1, 100);
  CHECK(deleted > 0);
  CHECK(deleted < count - 1);
  for (int turn = 0; turn < 3; ++turn) driver.advance_wall_clock(10ms);
  CHECK(deleted == count - 1);
}

TEST_CASE("a time to live changes no name") {
  const auto describe = [](bool expires) {
    ws::Builder builder;
    const Rows rows = stored_table(builder);
    (expires ? rows.expire_after(1h) : rows).to_stream().to("out");
    return builder.build().describe();
  };
  std::string description = describe(true);
  const std::string addition = "rows-expiry, ";
  REQUIRE_THAT(description, mentions(addition));
  CHECK(description.erase(description.find(addition), addition.size()) == describe(false));
}

TEST_CASE("a time to live that cannot work is refused with the reason") {
  ws::Builder builder;
  const Rows rows = stored_table(builder);
  SECTION("no store") {
    rows.map_values([](const std::string& value) { return value; }).expire_after(1h);
    CHECK_THAT(refusal(builder), mentions("needs a key-value store of its own"));
  }
  SECTION("no time") {
    rows.expire_after(0ms);
    CHECK_THAT(refusal(builder), mentions("at least 1 ms"));
  }
  SECTION("twice") {
    rows.expire_after(1h).expire_after(2h);
    CHECK_THAT(refusal(builder), mentions("has a time to live already"));
  }
}

}  // namespace
}  // namespace weir::test::joining
