#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/testing.hpp>

#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"

// What a comparison with Java cannot show: errors, restarts, extreme times and the opt-ins.

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using std::string;
using Lines = std::vector<string>;
using Counts = Table<Windowed<string>, std::int64_t>;
using Grouping = GroupedStream<string, string>;

constexpr Timestamp highest = std::numeric_limits<Timestamp>::max();
constexpr TimeWindows tumbling{.size = 10ms, .grace = 0ms};

Grouping grouped(Builder& builder) { return builder.stream<string, string>("in").group_by_key(); }

/// Writes lines such as "a[0,10]=2" to the topic "out".
void report(const Counts& counts) {
  counts.to_stream()
      .map([](const Windowed<string>& key, const std::optional<std::int64_t>& count) {
        const string window = "[" + std::to_string(key.window.start) + "," + std::to_string(key.window.end) + "]=";
        return std::pair(key.key, key.key + window + (count ? std::to_string(*count) : "null"));
      })
      .to("out");
}

template <class Build>
Topology topology_of(const Build& build) {
  Builder builder;
  build(builder);
  return builder.build();
}

TestDriverOptions quiet(TestDriverOptions options = {}) {
  options.config.client.log_level = LogLevel::error;
  return options;
}

struct Rig {
  template <class Build>
  explicit Rig(const Build& build, const TestDriverOptions& options = {})
      : driver(topology_of(build), quiet(options)) {}

  void pipe(const string& key, Timestamp time) { driver.input<string, string>("in").pipe(key, "v", time); }
  Lines read(const string& topic = "out") { return driver.output<string, string>(topic).read_values(); }
  Lines wait(std::chrono::milliseconds duration) {
    driver.advance_wall_clock(duration);
    return read();
  }

  TestDriver driver;
};

template <class Action>
string failure_of(const Action& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "no failure";
}

#define CHECK_SAYS(text, part) CHECK((text).find(part) != string::npos)

template <class Windows>
string refusal_of(const Windows& windows, std::optional<std::chrono::milliseconds> retention = {}) {
  return failure_of([&] { Rig([&](Builder& b) { grouped(b).windowed_by(windows).count({.retention = retention}); }); });
}

TEST_CASE("invalid windows are refused with their cause") {
  CHECK_SAYS(refusal_of(TimeWindows{.grace = 0ms}), "the size of a time window must be at least 1 ms, but is 0 ms");
  CHECK_SAYS(refusal_of(TimeWindows{10ms, 0ms, 0ms}), "the advance of a window");
  CHECK_SAYS(refusal_of(TimeWindows{10ms, 11ms, 0ms}), "cannot advance by 11 ms");
  CHECK_SAYS(refusal_of(TimeWindows{.size = 10ms, .grace = -1ms}), "grace period");
  CHECK_SAYS(refusal_of(SlidingWindows{-1ms, 0ms}), "time difference");
  CHECK_SAYS(refusal_of(SessionWindows{std::chrono::milliseconds::min(), 0ms}), "inactivity gap");
  CHECK_SAYS(refusal_of(SlidingWindows{10ms, 5ms}, 24ms), "must be at least 25 ms");

  const auto refusal = [](const std::function<void(const Grouping&)>& build) {
    return failure_of([&] { Rig([&](Builder& builder) { build(grouped(builder)); }); });
  };
  CHECK_SAYS(refusal([](const Grouping& g) { g.windowed_by(tumbling).late_records().to("late"); }),
             "must be called after");
  CHECK_SAYS(refusal([](const Grouping& g) { g.windowed_by(tumbling).emit_on_window_close({-1ms}).count(); }),
             "idle timeout");
  CHECK_SAYS(refusal([](const Grouping& g) { g.windowed_by(tumbling).count().suppress(UntilTimeLimit{-1ms}); }),
             "negative");
  CHECK_SAYS(failure_of([] {
               Rig([](Builder& builder) {
                 const TimeWindowedSerde<string> keys(10ms);
                 builder.table<Windowed<string>, std::int64_t>("in", {keys}).suppress(UntilWindowCloses{});
               });
             }),
             "not all of its input comes from windowed aggregations");
}

template <class Windows>
Lines at_the_end_of_time(const Windows& windows) {
  Rig rig([&](Builder& builder) { report(grouped(builder).windowed_by(windows).count()); },
          {.config = {.max_timestamp_ahead = std::chrono::milliseconds::max()}});
  for (const Timestamp time : {Timestamp{0}, highest - 1, highest}) rig.pipe("a", time);
  return rig.read();
}

TEST_CASE("windows end at the highest timestamp") {
  const auto line = [](Timestamp start, Timestamp end, const string& count) {
    return "a[" + std::to_string(highest - start) + "," + std::to_string(highest - end) + "]=" + count;
  };
  constexpr auto ever = std::chrono::milliseconds::max();
  CHECK(at_the_end_of_time(tumbling) == Lines{"a[0,10]=1", line(7, 0, "1"), line(7, 0, "2")});
  CHECK(at_the_end_of_time(TimeWindows{.size = ever, .grace = ever}) ==
        Lines{line(highest, 0, "1"), line(highest, 0, "2"), line(0, 0, "1")});
  CHECK(at_the_end_of_time(SlidingWindows{10ms, 0ms}) ==
        Lines{"a[0,10]=1", line(11, 1, "1"), line(0, 0, "1"), line(10, 0, "2")});
  CHECK(at_the_end_of_time(SessionWindows{10ms, 0ms}) ==
        Lines{"a[0,0]=1", line(1, 1, "1"), line(1, 1, "null"), line(1, 0, "2")});
  CHECK(at_the_end_of_time(SessionWindows{ever, ever}).back() == line(highest, 0, "3"));
}

TEST_CASE("final results wait for the emit interval, and are not repeated after a restart") {
  Rig rig([](Builder& builder) { report(grouped(builder).windowed_by(tumbling).emit_on_window_close().count()); });
  rig.pipe("a", 1);
  rig.pipe("a", 10);
  CHECK(rig.read() == Lines{"a[0,10]=1"});
  rig.pipe("a", 20);
  CHECK(rig.wait(999ms).empty());
  CHECK(rig.wait(1ms) == Lines{"a[10,20]=1"});
  rig.driver.restart();
  rig.pipe("a", 2);
  rig.pipe("a", 30);
  CHECK(rig.wait(1s) == Lines{"a[20,30]=1"});
}

TEST_CASE("each final result comes once, whatever the jumps of time, commits and restarts") {
  const int seed = GENERATE(range(1, 21));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const TimeWindows windows{.size = 20s, .grace = 0s};
  Rig rig([&](Builder& builder) { report(grouped(builder).windowed_by(windows).emit_on_window_close().count()); },
          {.commit_each_record = false});
  std::map<std::pair<Timestamp, string>, int> counts;
  Timestamp time = 0;
  for (int i = 0; i < 100; ++i) {
    time += static_cast<Timestamp>(random() % (random() % 10 == 0 ? 500'000 : 5'000));
    const string key(1, static_cast<char>('a' + random() % 3));
    rig.pipe(key, time);
    ++counts[{time - time % 20'000, key}];
    if (random() % 5 == 0) rig.driver.commit();
    if (random() % 10 == 0) rig.driver.advance_wall_clock(1s);
    if (random() % 20 == 0) rig.driver.restart();
  }
  rig.driver.advance_wall_clock(1s);
  rig.pipe("end", time + 20'000);
  rig.driver.commit();
  Lines expected;
  for (const auto& [row, count] : counts) {
    const auto& [start, key] = row;
    expected.push_back(key + "[" + std::to_string(start) + "," + std::to_string(start + 20'000) +
                       "]=" + std::to_string(count));
  }
  CHECK(rig.read() == expected);
}

TEST_CASE("a count in a window that exists allocates nothing") {
  std::vector<std::uint64_t> allocations;
  allocations.reserve(100);
  Rig rig([&](Builder& builder) {
    builder.stream<string, string>("in")
        .flat_map_values([](const string& value) { return Lines(100, value); })
        .peek([&](const string&, const string&) { allocations.push_back(test::allocation_count()); })
        .group_by_key()
        .windowed_by(tumbling)
        .count();
  });
  rig.pipe("a key that is too long for a short string", 1);
  CHECK(allocations.at(1) == allocations.at(99));
}

TEST_CASE("a record that no window takes goes to the late stream, which takes no number") {
  const auto build = [](Builder& builder) {
    const auto windowed = grouped(builder).windowed_by(TimeWindows{10ms, 5ms, 0ms});
    const auto counts = windowed.count();
    const auto late = windowed.late_records();
    report(counts);
    late.to("late");
  };
  CHECK_SAYS(topology_of(build).describe(), "KTABLE-TOSTREAM-0000000003");
  Rig rig(build);
  rig.pipe("a", 16);
  rig.read();
  rig.pipe("partly", 12);
  CHECK(rig.read() == Lines{"partly[10,20]=1"});
  const TestRecord<string, string> late{"b", "value", 9, {{"h", "1"}}, 0};
  rig.driver.input<string, string>("in").pipe(late);
  CHECK(rig.read().empty());
  CHECK(rig.driver.output<string, string>("late").read_records() == std::vector{late});
}

TEST_CASE("an idle timeout closes windows once, also across restarts") {
  const bool suppressed = GENERATE(false, true);
  const bool restarts = GENERATE(false, true);
  CAPTURE(suppressed, restarts);
  Rig rig([&](Builder& builder) {
    auto windowed = grouped(builder).windowed_by(TimeWindows{.size = 10s, .grace = 2s});
    if (!suppressed) windowed = windowed.emit_on_window_close({.idle_timeout = 5s});
    const auto counts = windowed.count();
    report(suppressed ? counts.suppress(UntilWindowCloses{.idle_timeout = 5s}) : counts);
    windowed.late_records().to("late");
  });
  rig.pipe("a", 1'000);
  CHECK(rig.wait(4s).empty());
  rig.pipe("a", 3'000);
  if (restarts) rig.driver.restart();
  CHECK(rig.wait(10s).empty());
  CHECK(rig.wait(3999ms).empty());
  CHECK(rig.wait(1ms) == Lines{"a[0,10000]=2"});

  if (restarts) rig.driver.restart();
  CHECK(rig.wait(1h).empty());
  rig.pipe("a", 4'000);
  CHECK(rig.read("late").size() == 1);
  // Time has stopped where nothing was left to close.
  rig.pipe("a", 10'000);
  CHECK(rig.wait(1h) == Lines{"a[10000,20000]=1"});
}

TEST_CASE("a session that an idle timeout has closed is not extended") {
  const bool suppressed = GENERATE(false, true);
  Rig rig([&](Builder& builder) {
    auto windowed = grouped(builder).windowed_by(SessionWindows{10ms, 0ms});
    if (!suppressed) windowed = windowed.emit_on_window_close({.idle_timeout = 1s});
    const auto counts = windowed.count();
    report(suppressed ? counts.suppress(UntilWindowCloses{.idle_timeout = 1s}) : counts);
    windowed.late_records().to("late");
  });
  rig.pipe("a", 1);
  CHECK(rig.wait(2s) == Lines{"a[1,1]=1"});
  rig.pipe("a", 5);
  CHECK(rig.wait(2s).empty());
  CHECK(rig.read("late").size() == 1);
}

TEST_CASE("an idle timeout ends a time limit") {
  const UntilTimeLimit limit{.limit = 10s, .idle_timeout = 5s};
  Rig rig([&](Builder& builder) { report(grouped(builder).windowed_by(tumbling).count().suppress(limit)); });
  rig.pipe("a", 1);
  CHECK(rig.wait(14s).empty());
  CHECK(rig.wait(1s) == Lines{"a[0,10]=1"});
}

TEST_CASE("an idle timeout waits for what upstream tasks have not committed") {
  Rig rig(
      [](Builder& builder) {
        const auto held = grouped(builder).count().to_stream();
        const auto regrouped = held.group_by([](const string&, const auto&) { return string("all"); });
        report(regrouped.windowed_by(tumbling).emit_on_window_close({.idle_timeout = 1s}).count());
      },
      {.config = {.processing_guarantee = ProcessingGuarantee::at_least_once}, .commit_each_record = false});
  rig.pipe("a", 1);
  rig.driver.commit();
  rig.pipe("b", 2);
  CHECK(rig.wait(1h).empty());
  rig.driver.commit();
  CHECK(rig.wait(2s) == Lines{"all[0,10]=2"});
}

TEST_CASE("an idle suppression first takes what the cache holds") {
  Rig rig(
      [](Builder& builder) {
        report(grouped(builder).windowed_by(tumbling).count().suppress(UntilWindowCloses{.idle_timeout = 1s}));
      },
      {.config = {.processing_guarantee = ProcessingGuarantee::at_least_once}, .commit_each_record = false});
  rig.pipe("a", 1);
  rig.driver.commit();
  rig.pipe("a", 2);
  CHECK(rig.wait(2s).empty());
  CHECK(rig.wait(2s) == Lines{"a[0,10]=2"});
}

TEST_CASE("a suppression survives a restart, and a full one can fail") {
  const UntilTimeLimit limit{.limit = 10ms, .buffer = {.max_records = 2}, .when_full = WhenFull::fail, .name = "calm"};
  Rig rig([&](Builder& builder) {
    report(grouped(builder).windowed_by(TimeWindows{.size = 1s, .grace = 0s}).count().suppress(limit));
  });
  rig.pipe("a", 1);
  rig.pipe("a", 5);
  rig.driver.restart();
  rig.pipe("b", 10);
  CHECK(rig.read().empty());
  rig.pipe("c", 11);
  CHECK(rig.read() == Lines{"a[0,1000]=2"});
  CHECK_SAYS(failure_of([&] { rig.pipe("d", 12); }), "the buffer of 'calm' is full: it holds 3 records (limit: 2)");
}

TEST_CASE("lookups see windows, and what a suppression has let through") {
  const auto build = [](Builder& builder) {
    const auto counts = grouped(builder).windowed_by(tumbling).count();
    const auto session_counts = grouped(builder).windowed_by(SessionWindows{20ms, 0ms}).count();
    const auto probes = builder.stream<Windowed<string>, string>("probes", {SessionWindowedSerde<string>()});
    const auto show = [](const string&, std::int64_t count) { return std::to_string(count); };
    const auto plain_key = [](const Windowed<string>& key, const string&) { return key.key; };
    probes.join(counts, show).select_key(plain_key).to("windows");
    probes.join(session_counts, show).select_key(plain_key).to("sessions");
    probes.join(counts.suppress(UntilTimeLimit{5ms}), show).select_key(plain_key).to("suppressed");
  };
  Rig rig(build);
  const auto probe = [&](Window window) {
    rig.driver.input<Windowed<string>, string>("probes", SessionWindowedSerde<string>()).pipe({"a", window}, "", 0);
  };
  rig.pipe("a", 1);
  probe({0, 10});
  rig.pipe("a", 6);
  rig.pipe("a", 7);
  probe({0, 10});
  probe({1, 7});
  CHECK(rig.read("windows") == Lines{"1", "3"});
  CHECK(rig.read("sessions") == Lines{"3"});
  CHECK(rig.read("suppressed") == Lines{"2"});
}

TEST_CASE("a join of windowed tables has every window, however long a cache has held it") {
  const auto results = GENERATE(as<string>{}, "updates", "final", "suppressed");
  const bool commits = GENERATE(false, true);
  CAPTURE(results, commits);
  const auto build = [&](Builder& builder) {
    const auto in = grouped(builder).windowed_by(tumbling);
    const auto counts = [&] {
      if (results == "final") return in.emit_on_window_close().count();
      return results == "suppressed" ? in.count().suppress(UntilWindowCloses{}) : in.count();
    };
    const auto left = counts();
    report(left.join(counts(), [](std::int64_t a, std::int64_t b) { return 100 * a + b; }));
  };
  TestDriverOptions options{.commit_each_record = commits};
  options.config.emit_interval = 0ms;
  Rig rig(build, options);
  for (const Timestamp time : {1, 2, 11, 21}) rig.pipe("a", time);
  rig.driver.commit();
  const Lines lines = rig.read();
  CAPTURE(lines);
  CHECK(std::ranges::count(lines, "a[0,10]=202") > 0);
  CHECK(std::ranges::count(lines, "a[10,20]=101") > 0);
}

TEST_CASE("a session may grow by many records between two commits") {
  struct Ticks : Processor<string, string> {
    void process(const Record<string, string>& record) override {
      for (Timestamp time = 0; time < 20'000; ++time) forward({record.key, record.value, time});
    }
  };
  Rig rig([](Builder& builder) {
    const auto ticks = builder.stream<string, string>("in").process_values([] { return std::make_unique<Ticks>(); });
    report(ticks.group_by_key().windowed_by(SessionWindows{1h, 0h}).count());
  });
  rig.pipe("a", 0);
  CHECK(rig.read() == Lines{"a[0,19999]=20000"});
}

TEST_CASE("a record joins sessions that lie in different segments of their store") {
  Rig rig([](Builder& builder) { report(grouped(builder).windowed_by(SessionWindows{40s, 80s}).count()); });
  for (const Timestamp time : {30'000, 59'999, 100'000, 120'000, 165'000}) rig.pipe("a", time);
  rig.read();
  rig.pipe("a", 60'000);
  CHECK(rig.read() == Lines{"a[30000,59999]=null", "a[100000,120000]=null", "a[30000,120000]=5"});
}

}  // namespace
}  // namespace weir::streams
