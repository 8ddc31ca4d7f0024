#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "streams/src/operators/windows/hopping_counts.hpp"
#include "tests/streams/task/time/timing.hpp"

// More rows than one slice or an index's memory takes, and the work that a record costs among them.

namespace weir::test::timing {
namespace {

constexpr int many_keys = 3'500;

std::string numbered_key(int number) { return "k" + std::to_string(10'000 + number); }

ws::TestDriverOptions without_emit_interval(bool commit_each_record) {
  ws::TestDriverOptions options{.commit_each_record = commit_each_record};
  options.config.emit_interval = 0ms;
  return options;
}

void pipe_many_keys(ws::TestDriver& driver, const std::string& value) {
  for (int i = 0; i < many_keys; ++i) pipe(driver, "in", numbered_key(i * 11 % many_keys), value, 1);
}

WindowCounts final_counts(const Words& stream, bool suppressed) {
  const auto windowed = stream.group_by_key().windowed_by(ten_ms);
  return suppressed ? windowed.count().suppress(ws::UntilWindowCloses{}) : windowed.emit_on_window_close().count();
}

Lines results_for_many_keys(const std::string& suffix) {
  Lines lines;
  for (int i = 0; i < many_keys; ++i) lines.push_back(numbered_key(i) + suffix);
  return lines;
}

TEST_CASE("a large window closes in slices, and a crash between them neither repeats nor loses a result") {
  const bool suppressed = GENERATE(false, true);
  int forwarded = 0;
  ws::Builder builder;
  const WindowCounts counts = final_counts(words(builder), suppressed);
  counts.to_stream().for_each([&](const auto& /*key*/, const auto& /*count*/) {
    if (++forwarded % 1'500 == 0) throw std::runtime_error("crash");
  });
  write_counts(counts);
  ws::TestDriver driver(builder.build(), without_emit_interval(true));
  pipe_many_keys(driver, "");

  CHECK(failure_in([&] { pipe(driver, "in", "next", "", 10); }).find("crash") != std::string::npos);
  const auto restart = [&] {
    driver.crash_and_restart();
    driver.advance_wall_clock(1ms);
  };
  // Without commits between the slices, it would never get through.
  for (int attempt = 0; attempt < 5 && failure_in(restart) != "no failure";) ++attempt;
  CHECK(read(driver) == results_for_many_keys("/0=1@1"));
  pipe(driver, "in", "last", "", 20);
  CHECK(read(driver) == Lines{"next/10=1@10"});
}

TEST_CASE("a left join gives up on many records in slices, and a crash between them neither repeats nor loses one") {
  int forwarded = 0;
  ws::Builder builder;
  const auto alone = [&](const std::string& left, const auto& /*right*/) {
    if (++forwarded % 2'500 == 0) throw std::runtime_error("crash");
    return left;
  };
  const ws::JoinWindows windows{.before = 5ms, .after = 5ms, .grace = 0ms};
  words(builder).left_join(builder.stream<std::string, std::string>("other"), alone, windows).to("out");
  ws::TestDriver driver(builder.build(), without_emit_interval(true));
  pipe_many_keys(driver, "v");

  CHECK(failure_in([&] { pipe(driver, "in", "next", "v", 20); }).find("crash") != std::string::npos);
  const auto restart = [&] {
    driver.crash_and_restart();
    driver.advance_wall_clock(1ms);
  };
  for (int attempt = 0; attempt < 5 && failure_in(restart) != "no failure";) ++attempt;
  CHECK(read(driver) == results_for_many_keys("=v@1"));
}

TEST_CASE("time downstream waits until all slices of a window are out") {
  const bool suppressed = GENERATE(false, true);
  ws::Builder builder;
  const auto keys =
      final_counts(words(builder), suppressed).to_stream().map([](const auto& /*key*/, const auto& /*count*/) {
        return std::pair(std::string("sum"), std::string());
      });
  write_counts(keys.group_by_key().windowed_by(ten_ms).emit_on_window_close().count());
  ws::TestDriver driver(builder.build(), without_emit_interval(false));
  pipe_many_keys(driver, "");
  driver.commit();
  pipe(driver, "in", "next", "", 25);
  driver.commit();
  CHECK(read(driver) == Lines{"sum/0=3500@1"});
  CHECK(driver.late_records() == 0);
}

TEST_CASE("a join of two large final windows has each key once") {
  ws::Builder builder;
  const Words stream = words(builder);
  const WindowCounts left = final_counts(stream, false);
  write_counts(
      left.join(final_counts(stream, false), [](std::int64_t one, std::int64_t other) { return one + other; }));
  ws::TestDriver driver(builder.build(), without_emit_interval(false));
  pipe_many_keys(driver, "");
  pipe(driver, "in", "next", "", 10);
  driver.commit();
  CHECK(read(driver) == results_for_many_keys("/0=2@1"));
}

TEST_CASE("a large suppression knows its size after a restart") {
  ws::Builder builder;
  words(builder)
      .to_table()
      .suppress(ws::UntilTimeLimit{.limit = 1h, .buffer = {.max_records = many_keys}})
      .to_stream()
      .to("out");
  ws::TestDriverOptions options{.commit_each_record = false};
  options.config.statestore_cache_max_bytes = GENERATE(0, 10 << 20);
  ws::TestDriver driver(builder.build(), options);
  pipe_many_keys(driver, "v");
  driver.restart();
  pipe(driver, "in", numbered_key(0), "w", 2);
  driver.commit();
  CHECK(read(driver).empty());
  pipe(driver, "in", "one too many", "v", 3);
  driver.commit();
  CHECK(read(driver) == Lines{numbered_key(0) + "=w@2"});
}

TEST_CASE("an update does not replace one that is due and waits for its slice") {
  ws::Builder builder;
  words(builder).to_table().suppress(ws::UntilTimeLimit{.limit = 10ms}).to_stream().to("out");
  ws::TestDriver driver(builder.build(), {.commit_each_record = false});
  pipe_many_keys(driver, "old");
  driver.commit();
  // The cache forwards both in one go.
  pipe(driver, "in", "next", "new", 11);
  pipe(driver, "in", numbered_key(many_keys - 1), "new", 11);
  driver.commit();
  Lines released = read(driver);
  std::ranges::sort(released);
  CHECK(released == results_for_many_keys("=old@1"));
  pipe(driver, "in", "last", "", 21);
  driver.commit();
  CHECK(read(driver) == Lines{numbered_key(many_keys - 1) + "=new@11", "next=new@11"});
}

/// A scan serializes each row that it meets in a cache.
struct VisitCountingSerde : ws::Serde<std::int64_t> {
  void serialize(const std::int64_t& value, std::string& out) const {
    ++*visits;
    ws::Serde<std::int64_t>::serialize(value, out);
  }
  std::size_t* visits = nullptr;
};

template <class Windows>
std::size_t rows_visited(const Windows& windows, const std::vector<Timestamp>& timestamps) {
  std::size_t visits = 0;
  ws::Builder builder;
  words(builder).group_by_key().windowed_by(windows).count(
      {.name = "counts", .value_serde = VisitCountingSerde{{}, &visits}});
  ws::TestDriver driver(builder.build(), {.commit_each_record = false});
  for (const Timestamp timestamp : timestamps) pipe(driver, "in", "a", "", timestamp);
  return visits;
}

TEST_CASE("a record out of order meets only the sessions next to it") {
  // The first is so long that any later session might start near a record.
  std::vector<Timestamp> timestamps;
  for (Timestamp time = 0; time <= 20'000; time += 10) timestamps.push_back(time);
  const ws::SessionWindows sessions{.inactivity_gap = 10ms, .grace = 1h};
  const std::size_t for_the_first = rows_visited(sessions, timestamps);
  for (Timestamp i = 500; i > 0; --i) timestamps.push_back(30'000 + 20 * i);
  CHECK(rows_visited(sessions, timestamps) - for_the_first <= 2 * 500);
}

TEST_CASE("a record meets only the last of the sliding windows before it") {
  std::vector<Timestamp> timestamps(100);
  std::iota(timestamps.begin(), timestamps.end(), 10'000);
  const ws::SlidingWindows windows{.time_difference = 1s, .grace = 1h};
  const std::size_t for_the_burst = rows_visited(windows, timestamps);
  timestamps.insert(timestamps.end(), 100, 11'500);
  CHECK(rows_visited(windows, timestamps) - for_the_burst <= 3 * 100);
}

TEST_CASE("records of one key and slice make one update of their hopping windows") {
  detail::HoppingCounts counts;
  counts.add("b", 0, 8, 9);
  for (int i = 0; i < 1000; ++i) counts.add("a", 0, 8, 9 - i % 2);
  counts.add("a", 2, 10, 10);
  counts.add("b", 0, 8, 8);
  CHECK(counts.earliest_timestamp() == 8);
  Lines slices;
  counts.drain([&](const detail::HoppingCounts::Slice& slice) {
    slices.push_back(slice.key + std::to_string(slice.records) + "@" + std::to_string(slice.highest_timestamp));
  });
  CHECK(slices == Lines{"a1000@9", "a1@10", "b2@9"});
  CHECK(counts.earliest_window() == detail::end_of_time);
}

TEST_CASE("a hopping count gives the results, rows and changelog of an aggregation that adds one") {
  const bool is_final = GENERATE(false, true);
  const auto run = [&](bool counts) {
    ws::Builder builder;
    auto windowed =
        words(builder).group_by_key().windowed_by(ws::TimeWindows{.size = 10ms, .advance = 3ms, .grace = 4ms});
    if (is_final) windowed = windowed.emit_on_window_close();
    const auto add_one = [](const std::string& /*key*/, const std::string& /*value*/, std::int64_t& sum) { ++sum; };
    write_counts(counts ? windowed.count({.name = "rows"})
                        : windowed.aggregate(std::int64_t{0}, add_one, {.name = "rows"}));
    ws::TestDriver driver(builder.build(), without_emit_interval(false));
    std::mt19937 random(3);
    Lines seen;
    for (Timestamp step = 0; step < 1'500; ++step) {
      pipe(driver, "in", std::to_string(random() % 3), "", step / 10 + static_cast<Timestamp>(random() % 12));
      if (random() % 50 == 0) {
        const auto row = driver.window_store<std::string, std::int64_t>("rows").get("0", step / 30 * 3);
        seen.push_back(std::to_string(row.value_or(0)));
      }
      if (random() % 100 == 0) driver.commit();
      if (random() % 400 == 0) driver.restart();
    }
    driver.commit();
    for (const std::string& line : read(driver)) seen.push_back(line);
    Lines logged;
    for (const Record& record : driver.written()) {
      if (record.topic != "test-rows-changelog") continue;
      logged.push_back(record.key.value_or("") + record.value.value_or("") + std::to_string(record.timestamp));
    }
    CHECK(!logged.empty());
    std::ranges::sort(logged);
    seen.insert(seen.end(), logged.begin(), logged.end());
    return seen;
  };
  CHECK(run(true) == run(false));
}

}  // namespace
}  // namespace weir::test::timing
