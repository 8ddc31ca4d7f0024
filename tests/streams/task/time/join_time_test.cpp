
#include <set>
#include <tuple>

#include "tests/streams/task/time/timing.hpp"

namespace weir::test::timing {
namespace {

void left_join(ws::Builder& builder, ws::JoinWindows windows,
               const ws::StreamJoined<std::string, std::string, std::string>& options = {}) {
  const Words left = words(builder, "left");
  const Words right = words(builder, "right");
  left.left_join(right, both, windows, options).to("out");
  left.late_records().to("late-left");
  right.late_records().to("late-right");
}

TEST_CASE("An unmatched record that is out of order waits for its whole grace") {
  ws::Builder builder;
  left_join(builder, ws::JoinWindows::within(10s, 60s));
  ws::TestDriver driver(builder.build());
  pipe(driver, "right", "other", "o", 120'000);
  pipe(driver, "left", "a", "l", 100'000);
  pipe(driver, "right", "a", "r", 101'000);
  pipe(driver, "right", "other", "o", 900'000);
  CHECK(read(driver) == Lines{"a=l+r@101000"});
}

TEST_CASE("A partner at the very end of a one-sided window is found") {
  const auto [before, after, partner] = GENERATE(std::tuple(0s, 30s, 130'000), std::tuple(-60s, 70s, 165'000));
  ws::Builder builder;
  left_join(builder, {.before = before, .after = after, .grace = 0s});
  ws::TestDriver driver(builder.build());
  pipe(driver, "left", "a", "l", 100'000);
  pipe(driver, "left", "other", "o", partner);
  pipe(driver, "right", "a", "r", partner);
  CHECK(read(driver) == Lines{"a=l+r@" + std::to_string(partner)});
}

TEST_CASE("A join's late records go to the late stream of their side") {
  ws::Builder builder;
  left_join(builder, ws::JoinWindows::within(10ms, 0ms));
  ws::TestDriver driver(builder.build());
  pipe(driver, "left", "a", "alone", 100);
  pipe(driver, "left", "b", "waits", 111);
  // Its own window is open, but its partner has had its result.
  pipe(driver, "right", "a", "too late", 105);
  pipe(driver, "right", "b", "in time", 105);
  pipe(driver, "left", "c", "closed", 100);
  CHECK(read(driver) == Lines{"a=alone+-@100", "b=waits+in time@111"});
  CHECK(read(driver, "late-left") == Lines{"c=closed@100"});
  CHECK(read(driver, "late-right") == Lines{"a=too late@105"});
  CHECK(driver.dropped_records() == 0);
  CHECK(driver.late_records() == 2);
}

TEST_CASE("An idle timeout lets a join's unmatched records out once") {
  ws::Builder builder;
  left_join(builder, ws::JoinWindows::within(10s, 2s), {.idle_timeout = 5s});
  ws::TestDriver driver(builder.build());
  pipe(driver, "left", "a", "l", 1'000);
  driver.advance_wall_clock(17s);
  CHECK(read(driver).empty());
  driver.advance_wall_clock(1ms);
  CHECK(read(driver) == Lines{"a=l+-@1000"});
  driver.restart();
  pipe(driver, "right", "a", "r", 2'000);
  driver.advance_wall_clock(1h);
  CHECK(read(driver).empty());
  CHECK(read(driver, "late-right").size() == 1);
}

TEST_CASE("A join's options that cannot work are refused") {
  ws::Builder builder;
  const Words left = words(builder, "left");
  SECTION("late records without a join") {
    left.late_records().to("late");
    CHECK_THAT(refusal(builder), mentions("must be called after it was joined"));
  }
  SECTION("an idle timeout without unmatched records") {
    left.join(words(builder, "right"), both, ws::JoinWindows::within(1s, 0s), {.idle_timeout = 1s});
    CHECK_THAT(refusal(builder), mentions("is an inner join"));
  }
}

TEST_CASE("Unmatched records with one key and timestamp cost no more than others") {
  const auto [count, size] = GENERATE(std::pair(120, 10'000), std::pair(1'000, 100));
  const bool is_matched = GENERATE(false, true);
  ws::Builder builder;
  left_join(builder, ws::JoinWindows::within(10ms, 0ms));
  ws::TestDriver driver(builder.build());
  for (int i = 0; i < count; ++i) {
    pipe(driver, "left", "a", std::to_string(i) + std::string(size, 'v'), 5);
    if (i == count / 2) driver.restart();
  }
  std::size_t logged = 0;
  for (const Record& record : driver.written()) {
    CHECK(record.value.value_or("").size() < 1'000'000);
    logged += record.value.value_or("").size();
  }
  CHECK(logged < std::size_t{2} * count * size);

  if (is_matched) pipe(driver, "right", "a", "r", 6);
  pipe(driver, "right", "other", "o", 1'000'000);
  const Lines results = read(driver);
  CHECK(std::set(results.begin(), results.end()).size() == static_cast<std::size_t>(count));
  CHECK(results.size() == static_cast<std::size_t>(count));
  CHECK(results.back().ends_with(is_matched ? "+r@6" : "+-@5"));
}

}  // namespace
}  // namespace weir::test::timing
