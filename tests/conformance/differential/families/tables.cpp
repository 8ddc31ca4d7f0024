#include "tests/conformance/differential/family.hpp"

// Tables, their operators and their aggregations.

namespace weir::differential {
namespace {

using std::string;
using Pair = std::pair<Text, Text>;

bool is_even(const string& /*key*/, const string& value) { return number(value) % 2 == 0; }
string joined(const string& key, const string& value) { return key + value; }
Text unless_third(const string& value) { return number(value) % 3 == 0 ? Text() : Text(value); }
Text value_of(const Text& /*key*/, const Text& value) { return value; }

/// Some rows are in no group, for want of a key or a value.
Pair by_initial(const string& /*key*/, const string& value) {
  return {number(value) % 7 == 0 ? Text() : Text(initial(value)), number(value) % 11 == 0 ? Text() : Text(value)};
}

void add(const string& /*key*/, const string& value, std::int64_t& sum) { sum += number(value); }
ws::RowAction subtract(const string& /*key*/, const string& value, std::int64_t& sum) {
  sum -= number(value);
  return sum == 0 ? ws::RowAction::erase : ws::RowAction::keep;
}

void sources(ws::Builder& builder) {
  builder.table<string, string>("in").to_stream().to("bare");
  builder.table<string, string>("right", {}, {.name = "rows"}, "read").to_stream("updates").to("stored");
}

/// Nothing has a store, so the filters know no old values.
void derived_without_stores(ws::Builder& builder) {
  const auto in = builder.table<string, string>("in");
  in.filter(is_even).map_values(joined).to_stream().to("even");
  in.map_values(unless_third, "map").filter_not(is_even, "odd").to_stream().to("odd");
  in.filter(is_even, {}).map_values(joined, {}, "unnamed-stores").to_stream().to("numbered");
}

void derived_from_a_store(ws::Builder& builder) {
  const auto in = builder.table<string, string>("in", {}, {.name = "rows"});
  in.filter(is_even).to_stream().to("even");
  in.map_values(unless_third).filter_not(is_even).to_stream().to("odd");
  in.filter(is_even, {.name = "even-rows"}).to_stream().to("stored");
}

void derived_with_stores(ws::Builder& builder) {
  const auto in = builder.table<string, string>("in");
  in.filter_not(is_even, {.name = "odd-rows"}, "odd").to_stream().to("odd");
  const auto mapped = in.map_values(unless_third, {.name = "mapped", .logging = false});
  mapped.filter(is_even).to_stream().to("even");
  mapped.group_by(by_initial).count().to_stream().to("counts");
}

/// The grouping gives the source a store after the first filter has found that it has none.
void materialized_late(ws::Builder& builder) {
  const auto in = builder.table<string, string>("in");
  in.filter(is_even).to_stream().to("before");
  in.filter_not(is_even).map_values(joined).group_by(by_initial).count().to_stream().to("counts");
  in.filter(is_even).to_stream().to("after");
}

void from_streams(ws::Builder& builder) {
  const auto in = builder.stream<Text, Text>("in");
  in.to_table().to_stream().to("bare");
  in.to_table({.name = "latest"}).filter(is_even).to_stream().to("even");
  in.select_key(value_of).to_table().group_by(by_initial).count().to_stream().to("counts");
  in.select_key(value_of).to_table("by-value").to_stream().to("rekeyed");
}

void regrouped(ws::Builder& builder) {
  const auto groups = builder.table<string, string>("in").group_by(by_initial);
  groups.count().to_stream().to("counts");
  groups.aggregate(std::int64_t{0}, add, subtract).to_stream().to("sums");
  groups
      .reduce([](const string& all, const string& value) { return all + "+" + value; },
              [](const string& all, const string& value) { return all.size() > 80 ? Text() : all + "-" + value; })
      .to_stream()
      .to("histories");
}

/// The aggregations share one topic, which moves behind the table that was added between them.
void named_regrouping(ws::Builder& builder) {
  const auto groups = builder.table<string, string>("in").group_by(by_initial, {.name = "initials"});
  groups.count({.name = "counts"}, "count").to_stream().to("counts");
  builder.table<string, string>("right").group_by(by_initial).count({.name = "others"}).to_stream().to("others");
  groups.aggregate(std::int64_t{0}, add, subtract, {}, "sum").to_stream().to("sums");
}

/// Both values of a change are long enough for a length of two bytes.
void long_changes(ws::Builder& builder) {
  builder.table<string, string>("in")
      .group_by([](const string&, const string& value) {
        return std::pair{string("all"), value + string(number(value) * 3, '.')};
      })
      .aggregate(std::int64_t{0}, add, subtract)
      .to_stream()
      .to("sums");
}

const Inputs one{.steps = 50};
const Inputs two{.topics = {{.name = "in"}, {.name = "right"}}, .steps = 50};

const Family tables(
    "tables",
    {
        {.name = "sources", .build = sources, .inputs = two, .tables = {"bare", "stored"}, .restarts = true},
        {.name = "derived_without_stores", .build = derived_without_stores, .inputs = one},
        {.name = "derived_from_a_store",
         .build = derived_from_a_store,
         .inputs = one,
         .tables = {"even", "odd", "stored"},
         .restarts = true},
        {.name = "derived_with_stores", .build = derived_with_stores, .inputs = one, .tables = {"odd", "even"}},
        {.name = "materialized_late", .build = materialized_late, .inputs = one, .tables = {"before", "after"}},
        {.name = "from_streams", .build = from_streams, .inputs = one, .tables = {"even", "counts"}, .restarts = true},
        {.name = "regrouped", .build = regrouped, .inputs = one, .tables = {"sums"}, .restarts = true},
        {.name = "named_regrouping", .build = named_regrouping, .inputs = two, .tables = {"sums"}},
        {.name = "long_changes", .build = long_changes, .inputs = one},
    });

}  // namespace
}  // namespace weir::differential
