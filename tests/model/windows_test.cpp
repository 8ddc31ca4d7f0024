#include "tests/model/operators.hpp"
#include "tests/support/catch.hpp"

namespace weir::model {
namespace {

using std::chrono::milliseconds;

/// Seeded windows, and input that is within their grace.
struct WindowTrial : Trial {
  explicit WindowTrial(int seed, std::vector<std::string> topics = {"a"}) : Trial(seed) {
    const auto kind = pick<Windows::Kind>({Windows::Kind::time, Windows::Kind::sliding, Windows::Kind::session});
    const Timestamp length = between(kind == Windows::Kind::time ? 1 : 0, 12);
    const Timestamp advance =
        percent(50) ? length : between(std::max<Timestamp>(length / 3, 1), std::max<Timestamp>(length, 1));
    const Timestamp grace = pick<Timestamp>({0, 0, 3, 15});
    windows = {kind, length * unit(), advance * unit(), grace * unit()};
    events = draw({.topics = std::move(topics), .disorder = grace, .edges = {length, advance, length + grace}});
    regrouped = percent(60);
    emit = pick<Emit>({Emit::updates, Emit::on_close, Emit::suppressed});
  }

  WindowedTable sums(const std::string& topic = "a") {
    return window_sums(stream_of(builder, topic, regrouped).group_by_key(), windows, emit);
  }
  Outputs model(const std::string& topic = "a") const {
    return window_sums(records_of(events, topic, regrouped), windows);
  }

  /// Final results must come exactly once.
  void check(const Outputs& expected) {
    if (emit == Emit::updates) {
      CHECK(table("out") == rows_of(expected));
    } else {
      CHECK(stream("out") == expected);
    }
  }

  ws::Builder builder;
  Windows windows;
  Events events;
  bool regrouped = false;
  Emit emit = Emit::updates;
};

Key key_without_window(const Key& key) { return key.substr(0, key.find(':')); }

TEST_CASE("Windows and sessions depend on the input alone, and each has one final result", "[windows]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  WindowTrial trial(seed);
  write_windows(trial.sums(), "out");
  trial.run(trial.builder, trial.events);
  trial.close_windows({"a"});
  trial.check(trial.model());
  CHECK(trial.dropped_records() == 0);
  trial.check_late_copies(trial.events, "out");
}

TEST_CASE("A windowed cogroup is a window over both streams", "[cogroups]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  WindowTrial trial(seed, {"a", "b"});
  const bool is_second_regrouped = trial.percent(50);
  const auto first = stream_of(trial.builder, "a", trial.regrouped).group_by_key({.name = "first"});
  const auto second = stream_of(trial.builder, "b", is_second_regrouped).group_by_key({.name = "second"});
  const auto both = first.cogroup<Value>(&add_up).cogroup(second, &add_up);
  const milliseconds length(trial.windows.length);
  const milliseconds grace(trial.windows.grace);
  const WindowedTable sums = [&] {
    if (trial.windows.kind == Windows::Kind::session) {
      return both.windowed_by(ws::SessionWindows{length, grace}).aggregate(0, &add_up);
    }
    if (trial.windows.kind == Windows::Kind::sliding)
      return both.windowed_by(ws::SlidingWindows{length, grace}).aggregate(0);
    return both.windowed_by(ws::TimeWindows{length, milliseconds(trial.windows.advance), grace}).aggregate(0);
  }();
  write_windows(trial.emit == Emit::updates ? sums : sums.suppress(ws::UntilWindowCloses{}), "out");
  trial.run(trial.builder, trial.events);
  // The other stream is quiet, and must not hold time back.
  trial.close_windows({trial.pick<std::string>({"a", "b"})});

  Outputs records = records_of(trial.events, "a", trial.regrouped);
  std::ranges::copy(records_of(trial.events, "b", is_second_regrouped), std::back_inserter(records));
  trial.check(window_sums(records, trial.windows));
  trial.check_late_copies(trial.events, "out");
}

TEST_CASE("Final results reach a window without grace in another task in time", "[window-chains]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  WindowTrial trial(seed);
  if (trial.emit == Emit::updates) trial.emit = Emit::on_close;
  const Timestamp size = trial.between(1, 30) * trial.unit();
  const Windows longer{.length = size, .advance = size};
  const auto all = trial.sums()
                       .to_stream()
                       .map([](const ws::Windowed<Key>& /*key*/, const std::optional<Value>& sum) {
                         return std::pair(group_of(*sum), *sum);
                       })
                       .group_by_key({.name = "all"});
  write_windows(window_sums(all, longer, trial.pick<Emit>({Emit::on_close, Emit::suppressed})), "out");
  trial.run(trial.builder, trial.events);
  trial.close_windows({"a"});

  Outputs finals = trial.model();
  for (Output& result : finals) result.key = group_of(result.value);
  CHECK(trial.stream("out") == window_sums(finals, longer));
  CHECK(trial.dropped_records() == 0);
}

TEST_CASE("A regrouped windowed table has the sums of its windows", "[window-regrouping]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  WindowTrial trial(seed);
  // All keys' sums for a window, which must then have one final result too.
  const bool by_window = trial.windows.kind == Windows::Kind::time && trial.emit == Emit::updates;
  const WindowedTable sums = trial.sums();
  if (by_window) {
    const ws::TimeWindowedSerde<Key> keys{milliseconds(trial.windows.length)};
    const auto select = [](const ws::Windowed<Key>& key, Value sum) {
      return std::pair(ws::Windowed<Key>{"all", key.window}, sum);
    };
    write_windows(sums.group_by(select, {.key_serde = keys})
                      .aggregate(
                          Value{0}, [](const auto& /*key*/, Value sum, Value& all) { all += sum; },
                          [](const auto& /*key*/, Value sum, Value& all) { all -= sum; }, {.key_serde = keys})
                      .suppress(ws::UntilWindowCloses{}),
                  "out");
  } else {
    sums.filter([](const ws::Windowed<Key>& /*key*/, Value sum) { return sum != 0; })
        .group_by([](const ws::Windowed<Key>& key, Value sum) { return std::pair(key.key, sum); })
        .aggregate(Value{0}, &add_up, &take_away)
        .to_stream()
        .to("out");
  }
  trial.run(trial.builder, trial.events);
  trial.close_windows({"a"});

  Rows expected;
  for (const Output& result : trial.model()) {
    const Key key = key_without_window(result.key);
    expected[by_window ? "all" + result.key.substr(key.size()) : key] += result.value;
  }
  CHECK(trial.table("out") == expected);
  if (by_window) CHECK(trial.stream("out").size() == expected.size());
}

TEST_CASE("A join of windowed tables has every window of both", "[window-joins]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  WindowTrial trial(seed, {"a", "b"});
  trial.windows.kind = Windows::Kind::time;
  trial.windows.length = trial.windows.advance = std::max(trial.windows.length, trial.unit());
  const bool is_final = trial.emit == Emit::updates && trial.percent(50);
  const WindowedTable left = trial.sums("a");
  Outputs expected = trial.model("a");
  trial.regrouped = trial.percent(50);
  trial.windows.grace += trial.pick<Timestamp>({0, 20}) * trial.unit();
  const WindowedTable joined = left.join(trial.sums("b"), [](Value a, Value b) { return 3 * a + b; });
  joined.group_by([](const ws::Windowed<Key>& /*key*/, Value sum) { return std::pair(Key("all"), sum); })
      .aggregate(Value{0}, &add_up, &take_away)
      .to_stream()
      .to("total");
  write_windows(is_final ? joined.suppress(ws::UntilWindowCloses{}) : joined, "out");
  trial.run(trial.builder, trial.events);
  trial.close_windows({"a", "b"});

  const Rows right = rows_of(trial.model("b"));
  std::erase_if(expected, [&](const Output& result) { return !right.contains(result.key); });
  for (Output& result : expected) result.value = 3 * result.value + right.at(result.key);
  CHECK(trial.table("out") == rows_of(expected));
  if (is_final || trial.emit != Emit::updates) CHECK(trial.stream("out").size() == expected.size());
  // The closing records add nothing.
  Value total = 0;
  for (const Output& result : expected) total += result.value;
  CHECK(trial.last_value("total") == total);
}

TEST_CASE("However disordered the input, a window has one final result, and sessions do not touch", "[disorder]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  WindowTrial trial(seed);
  const Timestamp length = trial.windows.length / trial.unit();
  trial.has_one_outcome = false;
  trial.events = trial.draw({.disorder = 40, .edges = {length, length + trial.windows.grace / trial.unit()}});
  if (trial.emit == Emit::updates) trial.emit = Emit::suppressed;
  write_windows(trial.sums(), "out");
  trial.run(trial.builder, trial.events);
  trial.close_windows({"a"});

  const Outputs finals = trial.stream("out");
  CHECK(rows_of(finals).size() == finals.size());
  if (trial.windows.kind != Windows::Kind::session) return;
  for (const Output& one : finals) {
    const Timestamp start = std::stoll(one.key.substr(2));
    for (const Output& other : finals) {
      if (&one == &other || one.key[0] != other.key[0] || other.time > one.time) continue;
      CHECK(start - other.time > trial.windows.length);
    }
  }
}

}  // namespace
}  // namespace weir::model
