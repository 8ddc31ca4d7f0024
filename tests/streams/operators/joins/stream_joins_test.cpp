#include <stdexcept>

#include "tests/streams/operators/joins/joining.hpp"
#include "tests/support/allocation_counter.hpp"

// What the comparison with Java's driver cannot show: restarts, several partitions, intervals, types and errors.

namespace weir::test::joining {
namespace {

using namespace std::chrono_literals;
using Words = ws::Stream<std::string, std::string>;

Words stream(ws::Builder& builder, const std::string& topic) { return builder.stream<std::string, std::string>(topic); }

std::string both_unless_bad(const Text& left, const Text& right) {
  if (left == "bad") throw std::runtime_error("a bad value");
  return both(left, right);
}

void outer_join(ws::Builder& builder, ws::JoinWindows windows = ws::JoinWindows::within(10ms, 0ms)) {
  const Words left = stream(builder, "left");
  left.outer_join(stream(builder, "right"), both_unless_bad, windows).to("out");
}

TEST_CASE("a join of streams keeps its records over a restart, even where sequence numbers repeat") {
  ws::Builder builder;
  outer_join(builder);
  ws::TestDriver driver(builder.build(), {.partitions = 3});
  pipe(driver, "left", "a", "1", 100);
  driver.restart();
  pipe(driver, "left", "a", "2", 100);
  driver.restart();
  pipe(driver, "right", "a", "x", 105);
  CHECK(read(driver) == Lines{"a=1+x@105", "a=2+x@105"});

  pipe(driver, "right", "a", "alone", 200);
  driver.restart();
  pipe(driver, "left", "a", "3", 211);
  CHECK(read(driver) == Lines{"a=-+alone@200"});
}

TEST_CASE("an unmatched record comes out as soon as time has passed its window") {
  ws::Builder builder;
  outer_join(builder);
  ws::TestDriver driver(builder.build());
  pipe(driver, "left", "a", "1", 0);
  pipe(driver, "left", "b", "2", 10);
  CHECK(read(driver).empty());
  pipe(driver, "left", "c", "3", 11);
  CHECK(read(driver) == Lines{"a=1+-@0"});
  pipe(driver, "right", "d", "4", 21);
  CHECK(read(driver) == Lines{"b=2+-@10"});
}

TEST_CASE("a skipped failure of the joiner costs only its own result") {
  ws::Builder builder;
  outer_join(builder);
  ws::TestDriverOptions options;
  options.config.processing_exception_handler = ws::Handling::skip;
  options.config.client.log_level = LogLevel::error;
  ws::TestDriver driver(builder.build(), options);
  for (const char* value : {"1", "bad", "2"}) pipe(driver, "left", "a", value, 0);
  pipe(driver, "left", "b", "3", 50);
  pipe(driver, "right", "b", "x", 51);
  CHECK(read(driver) == Lines{"a=1+-@0", "a=2+-@0", "b=3+x@51"});
}

TEST_CASE("the narrowest and the widest join windows work") {
  const auto side = GENERATE(0ms, std::chrono::milliseconds::max());
  ws::Builder builder;
  outer_join(builder, ws::JoinWindows::within(side, side));
  ws::TestDriver driver(builder.build());
  pipe(driver, "left", "a", "1", 5);
  pipe(driver, "right", "a", "x", 5);
  CHECK(read(driver) == Lines{"a=1+x@5"});
}

TEST_CASE("a join that cannot work is refused with the reason") {
  ws::Builder builder;
  SECTION("window") {
    outer_join(builder, {.before = 2ms, .after = -3ms, .grace = 0ms});
    CHECK_THAT(refusal(builder), mentions("has a negative window"));
  }
  SECTION("grace") {
    outer_join(builder, {.grace = -1ms});
    CHECK_THAT(refusal(builder), mentions("has a negative grace"));
  }
  SECTION("partitions of two streams") {
    outer_join(builder);
    CHECK_THAT(refusal(builder, {.topics = {{"left", 2}, {"right", 3}}}), mentions("partition"));
  }
  SECTION("partitions of a stream and a table") {
    stream(builder, "left").join(table(builder, "right"), both).to("out");
    CHECK_THAT(refusal(builder, {.topics = {{"left", 2}, {"right", 3}}}), mentions("partition"));
  }
  SECTION("another builder") {
    ws::Builder other;
    stream(builder, "left").join(table(other, "right"), both).to("out");
    CHECK_THAT(refusal(builder), mentions("another Builder"));
  }
}

TEST_CASE("a rekeyed stream is repartitioned to the partition count of its table") {
  ws::Builder builder;
  const Rows right = table(builder, "right");
  stream(builder, "left")
      .select_key([](const std::string&, const std::string& value) { return value; })
      .join(right, both)
      .to("out");
  ws::TestDriver driver(builder.build(), {.topics = {{"left", 2}, {"right", 5}}});
  for (const std::string key : {"a", "b", "c", "d", "e", "f"}) {
    pipe(driver, "right", key, "row");
    pipe(driver, "left", "any", key);
    CHECK(read(driver) == Lines{key + "=" + key + "+row@0"});
  }
}

TEST_CASE("a join with a table neither copies the row nor allocates") {
  std::vector<const std::string*> rows_seen;
  std::vector<std::uint64_t> allocations;
  rows_seen.reserve(10);
  allocations.reserve(10);
  std::uint64_t before = 0;
  ws::Builder builder;
  const Rows right = table(builder, "right");
  const auto joined = stream(builder, "left")
                          .peek([&](const auto&, const auto&) { before = allocation_count(); })
                          .left_join(right, [](const std::string& value, const std::string* row) -> const std::string& {
                            return row != nullptr ? *row : value;
                          });
  joined.for_each([&](const std::string&, const std::string& row) {
    allocations.push_back(allocation_count() - before);
    rows_seen.push_back(&row);
  });
  ws::TestDriver driver(builder.build());
  const std::string key(40, 'k');
  pipe(driver, "right", key, std::string(100, 'r'));
  pipe(driver, "left", key, "1");
  pipe(driver, "left", key, "2");
  CHECK(allocations == std::vector<std::uint64_t>{0, 0});
  auto& store = driver.store<std::string, std::string>("right-STATE-STORE-0000000000");
  const std::string* cached = &rows_of(store).find(key)->value;
  CHECK(rows_seen == std::vector{cached, cached});
}

TEST_CASE("a join's key is optional only where a null key can pass") {
  ws::Builder builder;
  const auto nullable = builder.stream<Text, Text>("nullable");
  const Words plain = stream(builder, "plain");
  const Rows rows = table(builder, "rows");
  using WithNullKeys = ws::Stream<Text, std::string>;
  STATIC_REQUIRE(std::is_same_v<decltype(nullable.join(rows, both)), Words>);
  STATIC_REQUIRE(std::is_same_v<decltype(nullable.left_join(rows, both)), WithNullKeys>);
  STATIC_REQUIRE(std::is_same_v<decltype(plain.left_join(nullable, both, ws::JoinWindows{.grace = 0ms})), Words>);
  STATIC_REQUIRE(
      std::is_same_v<decltype(plain.outer_join(nullable, both, ws::JoinWindows{.grace = 0ms})), WithNullKeys>);
}

}  // namespace
}  // namespace weir::test::joining
