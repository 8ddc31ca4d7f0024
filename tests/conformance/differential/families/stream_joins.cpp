#include "tests/conformance/differential/family.hpp"

namespace weir::differential {
namespace {

using namespace std::chrono_literals;
using enum JavaFault;
using Texts = ws::Stream<Text, Text>;

/// The numbers of the nodes follow the order of these two.
struct Sides {
  explicit Sides(ws::Builder& builder)
      : left(builder.stream<Text, Text>("left")), right(builder.stream<Text, Text>("right")) {}

  Texts left;
  Texts right;
};

std::string both(const Text& left, const Text& right) { return show(left) + "+" + show(right); }
std::string with_key(const Text& key, const Text& left, const Text& right) {
  return show(key) + ":" + both(left, right);
}
/// Null for every fifth value.
Text new_key(const Text& /*key*/, const Text& value) { return number(value) % 5 == 0 ? Text() : initial(value); }

void inner(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.join(sides.right, both, ws::JoinWindows::within(10ms, 0ms)).to("out");
}

/// Nothing is ever late.
void inner_patient(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.join(sides.right, both, ws::JoinWindows::within(10ms, 1h)).to("out");
}

void left(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.left_join(sides.right, with_key, ws::JoinWindows::within(6ms, 4ms)).to("out");
}

void outer(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.outer_join(sides.right, with_key, ws::JoinWindows::within(6ms, 4ms)).to("out");
}

void outer_lopsided(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left
      .outer_join(sides.right, both, {.before = 0ms, .after = 9ms, .grace = 1ms}, {.name = "j", .store_name = "s"})
      .to("out");
}

void left_shifted(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.left_join(sides.right, both, {.before = 12ms, .after = -3ms, .grace = 5ms}, {.store_name = "s"}).to("out");
}

void inner_rekeyed(ws::Builder& builder) {
  const Sides sides(builder);
  const auto left = sides.left.select_key(new_key);
  left.join(sides.right.select_key(new_key), both, ws::JoinWindows::within(8ms, 5ms), {.name = "j", .logging = false})
      .to("out");
}

void outer_rekeyed(ws::Builder& builder) {
  const Sides sides(builder);
  const auto left = sides.left.select_key(new_key);
  left.outer_join(sides.right.select_key(new_key), both, ws::JoinWindows::within(5ms, 3ms)).to("out");
}

void with_itself(ws::Builder& builder) {
  const auto stream = builder.stream<Text, Text>("in").select_key(new_key);
  stream.left_join(stream, both, ws::JoinWindows::within(4ms, 2ms)).to("out");
}

void table_inner(ws::Builder& builder) {
  const auto stream = builder.stream<Text, Text>("left");
  stream.join(builder.table<std::string, std::string>("right"), with_key).to("out");
}

void table_left(ws::Builder& builder) {
  const auto table = builder.table<std::string, std::string>("right")
                         .filter([](const std::string&, const std::string& value) { return number(value) % 3 != 0; })
                         .map_values([](const std::string& value) { return value + "!"; });
  builder.stream<Text, Text>("left").left_join(table, with_key).to("out");
}

/// Two joins share a repartition topic, which keeps null keys for the second, and a named one has its own.
void table_rekeyed(ws::Builder& builder) {
  const auto table = builder.table<std::string, std::string>("right");
  const auto stream = builder.stream<Text, Text>("left").select_key(new_key);
  stream.join(table, both).to("inner");
  stream.left_join(table, both).to("outer");
  stream.join(table, both, {.name = "j"}).to("named");
}

void global_inner(ws::Builder& builder) {
  const auto table = builder.global_table<std::string, std::string>("right");
  builder.stream<Text, Text>("left").join(table, new_key, with_key).to("out");
}

void global_left(ws::Builder& builder) {
  const auto table = builder.global_table<std::string, std::string>("right");
  const auto joined = builder.stream<Text, Text>("left").select_key(new_key).left_join(table, new_key, with_key, "j");
  joined.to("out");
  joined.group_by_key().count().to_stream().to("counts");
}

Inputs two_topics(std::vector<Timestamp> edges = {10}, int keys = 4, Timestamp pace = 4) {
  return {.topics = {{.name = "left", .keys = keys}, {.name = "right", .keys = keys}},
          .pace = pace,
          .edges = std::move(edges)};
}

const Family stream_joins(
    "stream_joins",
    {
        {.name = "inner",
         .build = inner,
         .inputs = two_topics(),
         .tables = {"out"},
         .java_faults = {takes_late_records}},
        {.name = "inner_patient", .build = inner_patient, .inputs = two_topics(), .tables = {"out"}, .restarts = true},
        {.name = "left",
         .build = left,
         .inputs = two_topics({6, 4}),
         .java_faults = {takes_late_records, closes_out_of_time},
         .grace = 4},
        {.name = "outer",
         .build = outer,
         .inputs = two_topics({6, 4}, 6, 2),
         .java_faults = {takes_late_records, closes_out_of_time},
         .grace = 4},
        {.name = "outer_lopsided",
         .build = outer_lopsided,
         .inputs = two_topics({9}, 3, 2),
         .java_faults = {expires_early, takes_late_records, closes_out_of_time},
         .grace = 1},
        {.name = "left_shifted",
         .build = left_shifted,
         .inputs = two_topics({12, 3, 5}),
         .java_faults = {skips_the_grace, takes_late_records, closes_out_of_time},
         .grace = 5},
        {.name = "inner_rekeyed",
         .build = inner_rekeyed,
         .inputs = two_topics({8, 5}),
         .java_faults = {takes_late_records},
         .grace = 5},
        {.name = "outer_rekeyed",
         .build = outer_rekeyed,
         .inputs = two_topics({5, 3}),
         .java_faults = {takes_late_records, closes_out_of_time},
         .grace = 3},
        {.name = "with_itself",
         .build = with_itself,
         .inputs = {.steps = 50, .edges = {4, 2}},
         .java_faults = {takes_late_records, closes_out_of_time},
         .grace = 2},
        {.name = "table_inner", .build = table_inner, .inputs = two_topics(), .tables = {"out"}, .restarts = true},
        {.name = "table_left", .build = table_left, .inputs = two_topics(), .tables = {"out"}, .restarts = true},
        {.name = "table_rekeyed", .build = table_rekeyed, .inputs = two_topics()},
        {.name = "global_inner", .build = global_inner, .inputs = two_topics(), .tables = {"out"}, .restarts = true},
        {.name = "global_left", .build = global_left, .inputs = two_topics()},
    });

}  // namespace
}  // namespace weir::differential
