#include <algorithm>
#include <numeric>
#include <sstream>

#include <fmt/core.h>

#include "tests/conformance/differential/generated/calls.hpp"

// Topologies that differ with each seed, to find what goes wrong only when operators are combined.

namespace weir::differential {
namespace {

using Words = std::vector<std::string>;

constexpr int call_count = 7;

const Words on_streams{"filter",     "map_values",   "flat_map_values", "select_key",    "select_key",
                       "branch",     "merge",        "repartition",     "join",          "left_join",
                       "outer_join", "lookup",       "left_lookup",     "global_lookup", "global_left_lookup",
                       "group_by",   "group_by_key", "count",           "reduce",        "aggregate",
                       "cogroup",    "hopping",      "sliding",         "sessions",      "to_table",
                       "to_stream"};
const Words on_one_table{"filter_rows", "map_rows", "regroup"};
const Words on_two_tables{"join_rows", "left_join_rows", "outer_join_rows", "foreign_left_join"};

// Two joins of tables differ from Java's on purpose where one input changes a row twice: the inner one by foreign key,
// and one by key that has a store. Only trees have those.

std::string draw_call(Random& random, const std::string& verb, std::int64_t first, std::int64_t second, int index,
                      bool may_have_store = true) {
  const std::string name = random.percent(35) ? fmt::format("name{}", index) : "-";
  const std::string store = random.pick<std::string>({"-", "-", "+", fmt::format("store{}", index)});
  return fmt::format("{} {} {} {} {}", verb, first, second, name, may_have_store ? store : "-");
}

Words draw_from(Random& random, const Words& verbs) {
  Words calls;
  for (int index = 0; index < call_count; ++index) {
    const std::string& verb = random.pick(verbs);
    const std::int64_t first = random.percent(60) ? 0 : random.between(1, 3);
    calls.push_back(draw_call(random, verb, first, random.between(0, 4), index, !verb.ends_with("join_rows")));
  }
  return calls;
}

Words draw_tables(Random& random) {
  Words verbs{"suppress", "to_stream", "to_table", "aggregate", "cogroup", "left_lookup", "filter_rows"};
  verbs.insert(verbs.end(), on_one_table.begin(), on_one_table.end());
  verbs.insert(verbs.end(), on_two_tables.begin(), on_two_tables.end());
  return draw_from(random, verbs);
}

/// Uses each table once, so that the final results do not depend on the order of updates.
Words draw_tree(Random& random) {
  std::vector<int> unused(source_tables);
  std::iota(unused.begin(), unused.end(), 0);
  Words calls;
  for (int index = 0; index < call_count; ++index) {
    const int latest = source_tables + index - 1;
    const auto take = [&] {
      const int table = random.percent(50) ? unused.back() : random.pick(unused);
      std::erase(unused, table);
      return latest - table;
    };
    const bool joins = unused.size() > 1 && random.percent(50);
    std::string verb = random.pick(joins ? on_two_tables : on_one_table);
    const int first = take();
    if (joins && latest - first < source_tables && random.percent(40)) verb = "foreign_join";
    calls.push_back(draw_call(random, verb, first, joins ? take() : 0, index));
    unused.push_back(latest + 1);
  }
  return calls;
}

Inputs with_weights(int streams, int tables) {
  Inputs inputs{.topics = {}, .steps = 50, .pace = 2, .edges = {5, 3}};
  const auto add = [&](const std::string& topic, int weight) {
    inputs.topics.push_back({.name = topic, .weight = weight, .keys = 3, .null_keys = 0});
  };
  for (const char* topic : {"in", "more"}) add(topic, streams);
  add("global", streams > 0 ? 1 : 0);
  for (int i = 0; i < source_tables; ++i) add(fmt::format("t{}", i), tables);
  return inputs;
}

Words table_topics() {
  Words topics(call_count);
  for (int i = 0; i < call_count; ++i) topics[i] = fmt::format("table-{}", i);
  return topics;
}

const std::vector<JavaFault> avoided{JavaFault::takes_late_records, JavaFault::expires_early,
                                     JavaFault::loses_empty_values};

const Family generated("generated",
                       {
                           {.name = "streams", .inputs = with_weights(6, 1), .java_faults = avoided, .grace = 3},
                           {.name = "tables", .inputs = with_weights(2, 2), .java_faults = avoided, .grace = 3},
                           {.name = "trees",
                            .inputs = with_weights(0, 1),
                            .tables = table_topics(),
                            .restarts = true,
                            .java_faults = {JavaFault::loses_empty_values}},
                       });

}  // namespace

bool compounds_java_faults(const std::vector<std::string>& calls) {
  bool has_wrong_old_values = false;
  bool has_joined_tables = false;
  bool is_repartitioned = false;
  int timed = 0;
  for (const std::string& call : calls) {
    std::string verb;
    int first = 0;
    int second = 0;
    std::istringstream(call) >> verb >> first >> second;
    const auto is = [&](const Words& verbs) { return std::ranges::count(verbs, verb) > 0; };
    const bool is_window = is({"hopping", "sliding", "sessions"});
    if (is({"left_join", "outer_join"}) || (is_window && second % 2 == 1)) return true;
    // Java's caches and buffers do not hold back the time of the next.
    if ((is_window || is({"join"})) && ++timed > 1) return true;
    if (has_wrong_old_values && (is({"suppress", "regroup", "filter_rows"}) || is(on_two_tables))) return true;
    // Its suppression goes by the highest timestamp that has come through a repartition.
    if (is({"suppress"}) && is_repartitioned) return true;
    // An update that reaches both sides of a join is subtracted once and added twice.
    if (is({"regroup"}) && has_joined_tables) return true;
    has_wrong_old_values = has_wrong_old_values || is({"suppress", "count", "aggregate", "cogroup"});
    has_joined_tables = has_joined_tables || is(on_two_tables);
    is_repartitioned = is_repartitioned || is({"regroup"}) || verb.starts_with("foreign");
  }
  return false;
}

std::vector<std::string> draw_calls(const Scenario& scenario, Random& random) {
  if (scenario.name == "generated/streams") return draw_from(random, on_streams);
  if (scenario.name == "generated/tables") return draw_tables(random);
  if (scenario.name == "generated/trees") return draw_tree(random);
  return {};
}

}  // namespace weir::differential
