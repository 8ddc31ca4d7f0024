#include "tests/conformance/differential/family.hpp"

// The aggregations of streams, without windows.

namespace weir::differential {
namespace {

using std::string;

Text initial_of(const Text& /*key*/, const Text& value) { return value ? Text(initial(value)) : Text(); }
void add(const string& /*key*/, const string& value, std::int64_t& sum) { sum += number(value); }
std::int64_t take(const string& /*key*/, const Text& value, std::int64_t sum) { return sum - number(value); }

ws::RowAction append(const string& /*key*/, const string& value, string& all) {
  all += value;
  return number(value) % 5 == 0 ? ws::RowAction::erase : ws::RowAction::keep;
}

Text concatenate(const string& all, const string& value) { return number(value) % 5 == 0 ? Text() : all + value; }

void by_key(ws::Builder& builder) {
  const auto groups = builder.stream<Text, Text>("in").group_by_key();
  groups.count().to_stream().to("counts");
  groups.count({}).to_stream().to("skipped-number");
  groups.reduce(concatenate).to_stream().to("reduced");
  groups.aggregate(string(">"), append).to_stream().to("appended");
}

void repartitioned(ws::Builder& builder) {
  const auto groups = builder.stream<Text, Text>("in").group_by(initial_of);
  groups.count("count").to_stream().to("counts");
  groups.reduce(concatenate).to_stream().to("reduced");
  groups.aggregate(std::int64_t{100}, add, {.name = "sums"}, "sum").to_stream().to("sums");
}

/// The aggregations share one topic, which moves behind the stream that was added between them.
void named_grouping(ws::Builder& builder) {
  const auto groups = builder.stream<Text, Text>("in").group_by(initial_of, {.name = "initials"});
  groups.count({.name = "counts"}).to_stream().to("counts");
  builder.stream<Text, Text>("right").group_by(initial_of).count().to_stream().to("others");
  groups.reduce(concatenate, {.name = "reduced"}, "reduce").to_stream().to("reduced");
}

/// What follows an aggregation sees its old values, and for a new key Java's is the initial value.
void old_values(ws::Builder& builder) {
  const auto groups = builder.stream<Text, Text>("in").group_by_key();
  const auto counts = groups.count();
  counts.filter([](const string&, std::int64_t count) { return count % 2 == 0; }).to_stream().to("even");
  counts.group_by([](const string& key, std::int64_t count) { return std::pair{std::to_string(count), key}; })
      .count()
      .to_stream()
      .to("histogram");
  groups.reduce(concatenate)
      .group_by([](const string&, const string& all) { return std::pair{initial(all), all}; })
      .count()
      .to_stream()
      .to("initials");
}

void cogroup(ws::Builder& builder) {
  const auto left = builder.stream<Text, Text>("in").group_by_key();
  const auto right = builder.stream<Text, Text>("right").group_by(initial_of);
  const auto both = left.cogroup<std::int64_t>(add).cogroup(right, take);
  both.aggregate(1000).to_stream().to("balances");
  both.aggregate(0).filter([](const string&, std::int64_t sum) { return sum > 0; }).to_stream().to("positive");
}

void named_cogroup(ws::Builder& builder) {
  const auto left = builder.stream<Text, Text>("in").group_by(initial_of, {.name = "lefts"});
  const auto right = builder.stream<Text, Text>("right").group_by(initial_of, {.name = "rights"});
  left.cogroup<std::int64_t>(add).cogroup(right, take).aggregate(0, {.name = "sums"}, "both").to_stream().to("sums");
}

const Inputs one{.steps = 50};
const Inputs two{.topics = {{.name = "in"}, {.name = "right"}}, .steps = 50};

const Family aggregations(
    "aggregations",
    {
        {.name = "by_key",
         .build = by_key,
         .inputs = one,
         .tables = {"counts", "reduced", "appended"},
         .restarts = true},
        {.name = "repartitioned",
         .build = repartitioned,
         .inputs = one,
         .tables = {"counts", "sums"},
         .restarts = true},
        {.name = "named_grouping", .build = named_grouping, .inputs = two, .tables = {"counts", "others"}},
        {.name = "old_values",
         .build = old_values,
         .inputs = one,
         .tables = {"even"},
         .java_faults = {JavaFault::wrong_old_values, JavaFault::deletes_missing_rows}},
        {.name = "cogroup", .build = cogroup, .inputs = two, .tables = {"balances", "positive"}, .restarts = true},
        {.name = "named_cogroup", .build = named_cogroup, .inputs = two, .tables = {"sums"}},
    });

}  // namespace
}  // namespace weir::differential
