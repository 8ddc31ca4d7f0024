#include <functional>

#include "tests/model/operators.hpp"
#include "tests/support/catch.hpp"

namespace weir::model {
namespace {

using namespace std::chrono_literals;

/// A table of the topology, and the rows that it must end with.
struct Modelled {
  Table table;
  Rows rows;
};

Value blend(const std::optional<Value>& left, const std::optional<Value>& right) {
  return (7 * left.value_or(3) + right.value_or(5)) % 1'000'003 + 1;
}

std::optional<Value> row_of(const Rows& rows, const Key& key) {
  return rows.contains(key) ? std::optional(rows.at(key)) : std::nullopt;
}

/// Draws a random tree of table operators, and computes its model along the way.
class TableTrial : public Trial {
 public:
  explicit TableTrial(int seed)
      : Trial(seed),
        events(draw({.topics = {"t0", "t1", "t2", "s0", "s1"}, .disorder = 20, .tables = {"t0", "t1", "t2"}})) {}

  Modelled tree(int depth) {
    if (depth == 0) return leaf();
    const Modelled input = tree(depth - 1);
    const auto choice = between(0, 7);
    if (choice == 0) return filtered(input);
    if (choice <= 2) return {sums_by_group(input.table), sums_by_group(input.rows)};
    has_time_limits |= choice == 3;
    if (choice == 3)
      return {input.table.suppress(ws::UntilTimeLimit{.limit = draw_time_limit(), .idle_timeout = 1s}), input.rows};
    // A join of a table with itself gets each update on both sides.
    const Modelled other = percent(20) ? input : tree(static_cast<int>(between(0, depth - 1)));
    return choice <= 5 ? joined(input, other) : joined_by_foreign_key(input, other);
  }

  /// Without those of the topics that no leaf reads.
  Events input() const {
    Events used = events;
    std::erase_if(used, [&](const Event& event) { return !leaves_.contains(event.topic); });
    return used;
  }

  ws::Builder builder;
  const Events events;

 private:
  ws::Materialized<Key, Value> store() { return {.name = "store" + std::to_string(++stores_), .caching = percent(70)}; }

  /// A simulation has to sit it out.
  std::chrono::milliseconds draw_time_limit() {
    const auto limit = units(between(0, 30));
    return is_simulating() ? std::min<std::chrono::milliseconds>(limit, 2s) : limit;
  }

  Modelled leaf() {
    const auto topic = pick<std::string>({"t0", "t1", "t2", "s0", "s1"});
    if (!leaves_.contains(topic)) {
      leaves_.emplace(topic, topic[0] == 't' ? Modelled{builder.table<Key, Value>(topic), table_of(events, topic)}
                                             : aggregated(topic));
    }
    return leaves_.at(topic);
  }

  /// Its initial value is not neutral, so that a wrong old value shows.
  Modelled aggregated(const std::string& topic) {
    const bool regrouped = percent(50);
    const auto grouped = stream_of(builder, topic, regrouped).group_by_key();
    const Value initial = percent(50) ? 1'000 : 0;
    Rows rows;
    for (const Output& record : records_of(events, topic, regrouped))
      rows.try_emplace(record.key, initial).first->second += record.value;
    if (initial == 0) return {grouped.reduce(std::plus<>(), store()), rows};
    return {grouped.aggregate(initial, &add_up, store()), rows};
  }

  Modelled filtered(Modelled input) {
    std::erase_if(input.rows, [](const auto& row) { return row.second % 4 == 0; });
    const auto passes = [](const Key& /*key*/, Value value) { return value % 4 != 0; };
    return {percent(50) ? input.table.filter(passes) : input.table.filter(passes, store()), input.rows};
  }

  Modelled joined(const Modelled& left, const Modelled& right) {
    const auto kind = between(0, 2);
    Rows rows;
    for (const Key key : {"a", "b", "c", "d", "e"}) {
      const auto own = row_of(left.rows, key);
      const auto other = row_of(right.rows, key);
      if ((own && other) || (own && kind > 0) || (other && kind > 1)) rows[key] = blend(own, other);
    }
    if (percent(50)) {
      if (kind == 0) return {left.table.join(right.table, &blend, store()), rows};
      if (kind == 1) return {left.table.left_join(right.table, &blend, store()), rows};
      return {left.table.outer_join(right.table, &blend, store()), rows};
    }
    if (kind == 0) return {left.table.join(right.table, &blend), rows};
    if (kind == 1) return {left.table.left_join(right.table, &blend), rows};
    return {left.table.outer_join(right.table, &blend), rows};
  }

  Modelled joined_by_foreign_key(const Modelled& left, const Modelled& right) {
    const bool is_inner = percent(50);
    Rows rows;
    for (const auto& [key, value] : left.rows) {
      const auto other = row_of(right.rows, group_of(value));
      if (other || !is_inner) rows[key] = blend(value, other);
    }
    if (is_inner) return {left.table.foreign_key_join(right.table, &group_of, &blend, store()), rows};
    return {left.table.foreign_key_left_join(right.table, &group_of, &blend, store()), rows};
  }

  std::map<std::string, Modelled> leaves_;
  int stores_ = 0;
};

TEST_CASE("The rows of any tree of table operators depend on the input alone", "[tables]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  TableTrial trial(seed);
  const Modelled result = trial.tree(static_cast<int>(trial.between(1, 3)));
  result.table.to_stream().to("out");
  sums_by_group(result.table).to_stream().to("sums");
  INFO(trial.builder.build().describe());
  trial.run(trial.builder, trial.input());
  trial.let_time_limits_pass();
  CHECK(trial.table("out") == result.rows);
  CHECK(trial.table("sums") == sums_by_group(result.rows));
}

TEST_CASE("An aggregation of a table's updates gets them all, whatever the cache", "[update-streams]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  Trial trial(seed);
  const Events events = trial.draw({.disorder = 5});
  ws::Builder builder;
  const bool regrouped = trial.percent(50);
  const Table counts = stream_of(builder, "a", regrouped).group_by_key().count();
  counts.to_stream()
      .map([](const Key& /*key*/, const std::optional<Value>& count) { return std::pair(Key("all"), *count); })
      .group_by_key()
      .reduce(std::plus<>())
      .to_stream()
      .to("out");
  trial.run(builder, events);

  Rows running;
  Value sum = 0;
  for (const Output& record : records_of(events, "a", regrouped)) sum += ++running[record.key];
  CHECK(trial.table("out") == Rows{{"all", sum}});
}

TEST_CASE("A stream joins the row that a table had at the record's time", "[lookups]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  Trial trial(seed);
  trial.is_backlog = true;
  const Events events = trial.draw({.topics = {"a", "t"}, .tables = {"t"}});
  // Records that several tasks have written are out of order, and a table has no history.
  const bool regrouped = trial.partitions == 1 && trial.percent(50);
  const std::optional<Timestamp> time_to_live =
      !regrouped && trial.percent(40) ? std::optional(trial.between(1, 20) * trial.unit()) : std::nullopt;
  ws::Builder builder;
  Table table = builder.table<Key, Value>("t", {}, {.name = "rows"});
  if (time_to_live) {
    table = table.expire_after(std::chrono::milliseconds(*time_to_live));
  } else if (trial.percent(50)) {
    table = table.map_values([](Value value) { return value; }, {.name = "copies"});
  }
  stream_of(builder, "a", regrouped).left_join(table, &blend).to("out");
  trial.run(builder, events);

  Outputs expected = records_of(events, "a", regrouped);
  for (Output& record : expected) {
    std::optional<Value> row;
    for (const Event& event : events) {
      if (event.topic != "t" || event.key != record.key || event.time > record.time) continue;
      row = time_to_live && event.time + *time_to_live <= record.time ? std::nullopt : event.value;
    }
    record.value = blend(record.value, row);
  }
  std::ranges::sort(expected);
  CHECK(trial.stream("out") == expected);
}

TEST_CASE("A stream waits for the earlier rows of a table that other tasks write", "[lookups]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  Trial trial(seed);
  Events events = trial.draw({});
  for (std::size_t i = 0; i < events.size() / 2; ++i) events[i].topic = "b";
  const bool regrouped = trial.percent(50);
  ws::Builder builder;
  const Table sums = stream_of(builder, "b", true).group_by_key().reduce(std::plus<>());
  stream_of(builder, "a", regrouped).left_join(sums, &blend).to("out");
  trial.run(builder, events);

  Rows rows;
  for (const Output& record : records_of(events, "b", true)) rows[record.key] += record.value;
  Outputs expected = records_of(events, "a", regrouped);
  for (Output& record : expected) record.value = blend(record.value, row_of(rows, record.key));
  std::ranges::sort(expected);
  CHECK(trial.stream("out") == expected);
}

TEST_CASE("An aggregate starts again once its time to live has passed", "[expiry]") {
  const int seed = GENERATE(from_range(seeds()));
  CAPTURE(seed);
  Trial trial(seed);
  // A task's time is that of its own partition.
  trial.partitions = 1;
  const Timestamp life = trial.between(1, 15);
  const Events events = trial.draw({.edges = {life}});
  ws::Builder builder;
  const Table sums = stream_of(builder, "a").group_by_key().reduce(std::plus<>()).expire_after(trial.units(life));
  sums.to_stream().to("out");
  sums_by_group(sums).to_stream().to("sums");
  trial.run(builder, events);

  Rows rows;
  std::map<Key, Timestamp> written;
  for (const Event& event : events) {
    std::erase_if(rows, [&](const auto& row) { return written[row.first] + life * trial.unit() <= event.time; });
    rows[event.key] += *event.value;
    written[event.key] = event.time;
  }
  CHECK(trial.table("out") == rows);
  CHECK(trial.table("sums") == sums_by_group(rows));
}

}  // namespace
}  // namespace weir::model
