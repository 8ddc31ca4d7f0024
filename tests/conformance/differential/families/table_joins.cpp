#include "tests/conformance/differential/family.hpp"

namespace weir::differential {
namespace {

using Rows = ws::Table<std::string, std::string>;

Rows table(ws::Builder& builder, const std::string& topic) { return builder.table<std::string, std::string>(topic); }

/// The numbers of the nodes follow the order of these two.
struct Sides {
  explicit Sides(ws::Builder& builder) : left(table(builder, "left")), right(table(builder, "right")) {}

  Rows left;
  Rows right;
};

std::string both(const Text& left, const Text& right) { return show(left) + "+" + show(right); }
Text some(const Text& left, const Text& right) {
  return (number(left) + number(right)) % 4 == 0 ? Text() : both(left, right);
}
bool most(const std::string& /*key*/, const std::string& value) { return number(value) % 3 != 0; }
Text foreign_key(const Text& value) { return number(value) % 5 == 0 ? Text() : initial(value); }

/// The counts are right only if the old values are.
void write_with_counts(const Rows& rows) {
  rows.to_stream().to("out");
  rows.group_by([](const std::string&, const std::string& value) { return std::pair(initial(value), value); })
      .count()
      .filter([](const std::string&, std::int64_t count) { return count != 0; })
      .to_stream()
      .to("counts");
}

void inner(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.join(sides.right, both).to_stream().to("out");
}

void left(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.left_join(sides.right, both, "j").to_stream().to("out");
}

void outer(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.outer_join(sides.right, some).to_stream().to("out");
}

void inner_counted(ws::Builder& builder) {
  const Sides sides(builder);
  write_with_counts(sides.left.filter(most).join(sides.right, some));
}

void left_stored(ws::Builder& builder) {
  const Sides sides(builder);
  write_with_counts(sides.left.left_join(sides.right.filter(most), some, ws::Materialized<std::string, std::string>{}));
}

void outer_uncached(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.outer_join(sides.right, some, {.name = "s", .caching = false}, "j").filter(most).to_stream().to("out");
}

/// Looks up rows of joins that have no store.
void chained(ws::Builder& builder) {
  const Sides sides(builder);
  const Rows either = sides.left.outer_join(sides.right, some);
  const Rows all = table(builder, "third").left_join(either, both);
  write_with_counts(all);
  builder.stream<Text, Text>("events").join(all, both).to("enriched");
}

/// A window's count leaves the filter and comes back, so that rows are deleted too.
void windowed(ws::Builder& builder) {
  const auto counts = [&](const std::string& topic) {
    return builder.stream<Text, Text>(topic)
        .group_by_key()
        .windowed_by(ws::TimeWindows{.size = std::chrono::milliseconds{40}, .grace = std::chrono::hours{1}})
        .count()
        .filter([](const auto&, std::int64_t count) { return count % 2 == 1; });
  };
  const auto left = counts("left");
  left.join(counts("right"), [](std::int64_t a, std::int64_t b) { return 100 * a + b; }).to_stream().to("out");
}

auto in_windows(ws::Builder& builder, const std::string& topic, std::chrono::milliseconds grace = {}) {
  return builder.stream<Text, Text>(topic).group_by_key().windowed_by(
      ws::TimeWindows{.size = std::chrono::milliseconds{20}, .grace = grace});
}

std::int64_t both_counts(std::int64_t left, std::int64_t right) { return 100 * left + right; }

/// Final results do not wait for their cache to be flushed.
void final_results(ws::Builder& builder) {
  const auto counts = [&](const std::string& topic) {
    return in_windows(builder, topic).emit_on_window_close().count({.retention = std::chrono::hours{24}});
  };
  const auto left = counts("left");
  left.join(counts("right"), both_counts).to_stream().to("out");
}

/// Looks up windows that are about to expire, or have.
void final_lookups(ws::Builder& builder) {
  const auto left = in_windows(builder, "left", std::chrono::hours{1}).count().to_stream();
  left.join(in_windows(builder, "right").emit_on_window_close().count(), both_counts).to("out");
}

void foreign_inner(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.foreign_key_join(sides.right, foreign_key, both).to_stream().to("out");
}

void foreign_left(ws::Builder& builder) {
  const Sides sides(builder);
  sides.left.foreign_key_left_join(sides.right, foreign_key, both, "j").to_stream().to("out");
}

/// Its left values are long, to try every path through their hash.
void foreign_stored(ws::Builder& builder) {
  const Sides sides(builder);
  const auto by_both = [](const std::string& key, const Text& value) { return key == "a" ? key : initial(value); };
  const Rows padded = sides.left.map_values([](const Text& value) {
    std::string text = *value + ".";
    for (std::int64_t i = 0; i < number(value) % 20; ++i) text += "é";
    return text;
  });
  write_with_counts(padded.foreign_key_join(sides.right.filter(most), by_both, some, {.name = "s"}, {.name = "j"}));
}

void foreign_chained(ws::Builder& builder) {
  const Sides sides(builder);
  const Rows third = table(builder, "third");
  const Rows first = sides.left.foreign_key_left_join(sides.right, foreign_key, both);
  write_with_counts(first.foreign_key_join(third, initial, both).left_join(sides.left, both));
}

Scenario on_topics(std::string name, void (*build)(ws::Builder&), std::vector<std::string> tables,
                   const std::vector<std::string>& further_topics = {}) {
  Inputs inputs{.topics = {{.name = "left", .null_values = 25}, {.name = "right", .null_values = 25}}};
  for (const std::string& topic : further_topics) inputs.topics.push_back({.name = topic, .null_values = 25});
  return {.name = std::move(name), .build = build, .inputs = inputs, .tables = std::move(tables), .restarts = true};
}

Scenario despite(JavaFault fault, Scenario scenario) {
  scenario.java_faults = {fault};
  return scenario;
}

const Family table_joins("table_joins",
                         {
                             on_topics("inner", inner, {"out"}),
                             on_topics("left", left, {"out"}),
                             on_topics("outer", outer, {"out"}),
                             on_topics("inner_counted", inner_counted, {"out", "counts"}),
                             on_topics("left_stored", left_stored, {"out", "counts"}),
                             on_topics("outer_uncached", outer_uncached, {"out"}),
                             on_topics("chained", chained, {"out", "counts", "enriched"}, {"third", "events"}),
                             on_topics("windowed", windowed, {"out"}),
                             despite(JavaFault::compounds_them, on_topics("final_results", final_results, {"out"})),
                             on_topics("final_lookups", final_lookups, {}),
                             despite(JavaFault::loses_empty_values, on_topics("foreign_inner", foreign_inner, {"out"})),
                             despite(JavaFault::loses_empty_values, on_topics("foreign_left", foreign_left, {"out"})),
                             despite(JavaFault::loses_empty_values,
                                     on_topics("foreign_stored", foreign_stored, {"out", "counts"})),
                             despite(JavaFault::loses_empty_values,
                                     on_topics("foreign_chained", foreign_chained, {"out", "counts"}, {"third"})),
                         });

}  // namespace
}  // namespace weir::differential
