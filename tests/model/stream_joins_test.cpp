#include <set>

#include "tests/model/operators.hpp"
#include "tests/support/catch.hpp"

namespace weir::model {
namespace {

/// Tells both values, of which a missing one is 0.
constexpr Value pair_base = 10'000'000;

Value pair_value(const std::optional<Value>& left, const std::optional<Value>& right) {
  return left.value_or(0) * pair_base + right.value_or(0);
}

struct JoinTrial : Trial {
  enum class Kind { inner, left, outer };

  JoinTrial(int seed, Timestamp extra_disorder) : Trial(seed) {
    has_one_outcome = extra_disorder == 0;
    kind = pick<Kind>({Kind::inner, Kind::left, Kind::outer});
    const Timestamp span = pick<Timestamp>({0, 1, 6, 12});
    // Also windows that are one-sided, or lie wholly to one side.
    const Timestamp reach_back = pick<Timestamp>({span / 2, 0, span, -7, span + 7});
    const Timestamp disorder = pick<Timestamp>({0, 3, 20, 40});
    before = reach_back * unit();
    after = (span - reach_back) * unit();
    grace = disorder * unit();
    events = draw({.topics = {"a", "b"},
                   .disorder = disorder + extra_disorder,
                   .edges = {reach_back, span - reach_back, span - reach_back + disorder}});
    is_left_regrouped = percent(50);
    is_right_regrouped = percent(50);
  }

  Stream joined() {
    using std::chrono::milliseconds;
    const Stream left = stream_of(builder, "a", is_left_regrouped);
    const Stream right = stream_of(builder, "b", is_right_regrouped);
    const ws::JoinWindows windows{milliseconds(before), milliseconds(after), milliseconds(grace)};
    if (kind == Kind::inner) return left.join(right, &pair_value, windows);
    if (kind == Kind::left) return left.left_join(right, &pair_value, windows);
    return left.outer_join(right, &pair_value, windows);
  }

  Outputs model() const {
    const Outputs lefts = records_of(events, "a", is_left_regrouped);
    const Outputs rights = records_of(events, "b", is_right_regrouped);
    const auto match = [&](const Output& left, const Output& right) {
      return left.key == right.key && right.time >= left.time - before && right.time <= left.time + after;
    };
    Outputs results;
    for (const Output& left : lefts) {
      for (const Output& right : rights) {
        if (match(left, right)) {
          results.push_back({left.key, pair_value(left.value, right.value), std::max(left.time, right.time)});
        }
      }
      if (kind != Kind::inner &&
          std::ranges::none_of(rights, [&](const Output& right) { return match(left, right); })) {
        results.push_back({left.key, pair_value(left.value, {}), left.time});
      }
    }
    for (const Output& right : rights) {
      if (kind == Kind::outer && std::ranges::none_of(lefts, [&](const Output& left) { return match(left, right); })) {
        results.push_back({right.key, pair_value({}, right.value), right.time});
      }
    }
    std::ranges::sort(results);
    return results;
  }

  ws::Builder builder;
  Kind kind = Kind::inner;
  Timestamp before = 0;
  Timestamp after = 0;
  Timestamp grace = 0;
  Events events;
  bool is_left_regrouped = false;
  bool is_right_regrouped = false;
};

TEST_CASE("The pairs and unmatched records of a join depend on the input alone", "[stream-joins]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  JoinTrial trial(seed, 0);
  trial.joined().to("out");
  trial.run(trial.builder, trial.events);
  // The other stream is quiet, and must not hold time back.
  trial.close_windows({trial.pick<std::string>({"a", "b"})});
  CHECK(trial.stream("out") == trial.model());
  CHECK(trial.dropped_records() == 0);
  trial.check_late_copies(trial.events, "out");
}

TEST_CASE("The unmatched records of a join reach the next window in time", "[join-chains]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  JoinTrial trial(seed, 0);
  const Timestamp size = trial.between(1, 10) * trial.unit();
  const Windows windows{.length = size, .advance = size, .grace = trial.grace};
  const bool regrouped = trial.percent(50);
  const Stream joined = trial.joined();
  const auto grouped = regrouped ? joined.group_by([](const Key& /*key*/, Value value) { return group_of(value); })
                                 : joined.group_by_key();
  write_windows(window_sums(grouped, windows, trial.pick<Emit>({Emit::on_close, Emit::suppressed})), "out");
  trial.run(trial.builder, trial.events);
  trial.close_windows({"a", "b"});

  Outputs results = trial.model();
  for (Output& result : results) result.key = regrouped ? group_of(result.value) : result.key;
  CHECK(trial.stream("out") == window_sums(results, windows));
  CHECK(trial.dropped_records() == 0);
}

TEST_CASE("However disordered the input, a record is unmatched or matched, never both", "[disorder]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  JoinTrial trial(seed, 25);
  // Each must be known by its value.
  for (std::size_t i = 0; i < trial.events.size(); ++i) trial.events[i].value = static_cast<Value>(i) + 1;
  trial.joined().to("out");
  trial.run(trial.builder, trial.events);
  trial.close_windows({"a", "b"});

  std::multiset<Value> alone;
  std::set<Value> matched;
  for (const Output& result : trial.stream("out")) {
    const Value left = result.value / pair_base;
    const Value right = result.value % pair_base;
    if (left == 0 || right == 0) {
      alone.insert(left + right);
    } else {
      matched.insert({left, right});
    }
  }
  CHECK(std::ranges::none_of(alone, [&](Value value) { return matched.contains(value) || alone.count(value) > 1; }));
  if (trial.kind != JoinTrial::Kind::outer) return;
  CHECK(alone.size() + matched.size() + trial.dropped_records() >= trial.events.size());
}

}  // namespace
}  // namespace weir::model
