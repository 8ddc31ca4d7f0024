#include "tests/conformance/differential/family.hpp"

// Windowed aggregations and suppression. A sink writes windowed keys with the serde that they inherit.

namespace weir::differential {
namespace {

using namespace std::chrono_literals;
using enum JavaFault;
using String = std::string;
using Key = ws::Windowed<String>;

constexpr ws::TimeWindows tumbling{.size = 10ms, .grace = 5ms};
constexpr ws::TimeWindows hopping{.size = 10ms, .advance = 4ms, .grace = 3ms};
constexpr ws::SlidingWindows sliding{.time_difference = 10ms, .grace = 5ms};
constexpr ws::SessionWindows sessions{.inactivity_gap = 6ms, .grace = 8ms};
/// Nothing is ever late, so the order between partitions does not matter.
constexpr auto patient = 1h;
/// Java loses a final result that expires as it closes.
constexpr auto long_retention = 24h;

void append(const String& /*key*/, const Text& value, String& text) { text += "+" + show(value); }
void append_upper(const String& /*key*/, const Text& value, String& text) { text += "*" + show(value); }
void merge(const String& /*key*/, const String& session, String& text) { text += "(" + session + ")"; }
void concatenate(String& text, const String& value) { text += "," + value; }

auto stream(ws::Builder& builder, const char* topic = "in") { return builder.stream<Text, Text>(topic); }
auto by_key(ws::Builder& builder, const char* topic = "in") { return stream(builder, topic).group_by_key(); }
auto by_initial(ws::Builder& builder) {
  return stream(builder).group_by([](const Text&, const Text& value) { return initial(value); });
}
auto cogrouped(ws::Builder& builder) {
  const auto left = by_key(builder);
  const auto right = by_key(builder, "more");
  return left.cogroup<String>(&append).cogroup(right, &append_upper);
}

/// Counts the rows of each key, which takes old values.
void count_windows(const ws::Table<Key, std::int64_t>& table) {
  table.group_by([](const Key& key, std::int64_t count) { return std::pair(key.key, count); })
      .reduce([](std::int64_t& sum, std::int64_t count) { sum += count; },
              [](std::int64_t& sum, std::int64_t count) { sum -= count; })
      .to_stream()
      .to("sums");
}

void tumbling_count(ws::Builder& builder) { by_key(builder).windowed_by(tumbling).count().to_stream().to("out"); }

void tumbling_repartitioned(ws::Builder& builder) {
  const auto counts = by_initial(builder)
                          .windowed_by(ws::TimeWindows{.size = 10ms, .grace = patient})
                          .count(ws::Materialized<String, std::int64_t>{});
  counts.to_stream().to("out");
  count_windows(counts);
}

void hopping_aggregate(ws::Builder& builder) {
  by_key(builder).windowed_by(hopping).aggregate(String("0"), &append, {.name = "texts"}, "add").to_stream().to("out");
}

void hopping_reduce(ws::Builder& builder) {
  by_key(builder).windowed_by(hopping).reduce(&concatenate, {.caching = false}).to_stream().to("out");
}

void tumbling_deleting(ws::Builder& builder) {
  const auto append_or_delete = [](const String&, const Text& value, const String& text) {
    return number(value) % 4 == 0 && text != "0" ? Text() : Text(text + show(value));
  };
  by_key(builder).windowed_by(tumbling).aggregate(String("0"), append_or_delete).to_stream().to("out");
}

void sliding_aggregate(ws::Builder& builder) {
  by_key(builder).windowed_by(sliding).aggregate(String("0"), &append).to_stream().to("out");
}

void sliding_reduce(ws::Builder& builder) {
  const ws::SlidingWindows wide{.time_difference = 30ms, .grace = 0ms};
  by_key(builder).windowed_by(wide).reduce(&concatenate).to_stream().to("out");
}

void sliding_count(ws::Builder& builder) {
  const auto counts =
      by_initial(builder).windowed_by(ws::SlidingWindows{7ms, patient}).count(ws::Materialized<String, std::int64_t>{});
  counts.to_stream().to("out");
  count_windows(counts);
}

void session_aggregate(ws::Builder& builder) {
  by_key(builder).windowed_by(sessions).aggregate(String("0"), &append, &merge).to_stream().to("out");
}

void session_reduce(ws::Builder& builder) {
  by_key(builder).windowed_by(sessions).reduce(&concatenate, {.caching = false}).to_stream().to("out");
}

void session_count(ws::Builder& builder) {
  const auto counts =
      by_initial(builder).windowed_by(ws::SessionWindows{6ms, patient}).count(ws::Materialized<String, std::int64_t>{});
  counts.to_stream().to("out");
  count_windows(counts);
}

template <class Windows>
void count_finally(ws::Builder& builder, const Windows& windows) {
  by_key(builder)
      .windowed_by(windows)
      .emit_on_window_close()
      .count({.retention = long_retention})
      .to_stream()
      .to("out");
}

void final_tumbling(ws::Builder& builder) { count_finally(builder, tumbling); }
void final_hopping(ws::Builder& builder) { count_finally(builder, hopping); }
void final_sliding(ws::Builder& builder) { count_finally(builder, sliding); }
void final_sessions(ws::Builder& builder) {
  const auto windowed = by_key(builder).windowed_by(sessions).emit_on_window_close();
  windowed.aggregate(String("0"), &append, &merge).to_stream().to("out");
}

void cogroup_hopping(ws::Builder& builder) {
  cogrouped(builder).windowed_by(hopping).aggregate("0").to_stream().to("out");
}
void cogroup_sliding(ws::Builder& builder) {
  cogrouped(builder).windowed_by(sliding).aggregate("0", {.name = "texts"}, "both").to_stream().to("out");
}
void cogroup_sessions(ws::Builder& builder) {
  cogrouped(builder).windowed_by(sessions).aggregate("0", &merge).to_stream().to("out");
}

void suppress_time_limit(ws::Builder& builder) {
  builder.table<String, String>("in").suppress(ws::UntilTimeLimit{.limit = 12ms}).to_stream().to("out");
}

void suppress_max_records(ws::Builder& builder) {
  const ws::UntilTimeLimit limit{.limit = 30ms, .buffer = {.max_records = 3}, .name = "calm"};
  by_key(builder).reduce(&concatenate).suppress(limit).to_stream().to("out");
}

void suppress_max_bytes(ws::Builder& builder) {
  const ws::UntilTimeLimit limit{.limit = 40ms, .buffer = {.max_bytes = 150, .logging = false}};
  by_key(builder).reduce(&concatenate).suppress(limit).to_stream().to("out");
}

void suppress_then_regroup(ws::Builder& builder) {
  const auto counts = by_key(builder).windowed_by(tumbling).count();
  count_windows(counts.suppress(ws::UntilTimeLimit{.limit = 6ms}));
}

template <class Windows>
void count_and_suppress(ws::Builder& builder, const Windows& windows) {
  by_key(builder).windowed_by(windows).count().suppress(ws::UntilWindowCloses{}).to_stream().to("out");
}

void suppress_hopping(ws::Builder& builder) { count_and_suppress(builder, hopping); }
void suppress_sliding(ws::Builder& builder) { count_and_suppress(builder, sliding); }
void suppress_sessions(ws::Builder& builder) { count_and_suppress(builder, sessions); }

void suppress_cogroup(ws::Builder& builder) {
  cogrouped(builder)
      .windowed_by(tumbling)
      .aggregate("0")
      .filter([](const Key&, const String& text) { return text.size() % 3 != 0; })
      .suppress(ws::UntilWindowCloses{.buffer = {.max_records = 1'000}, .name = "closed"})
      .to_stream()
      .to("out");
}

const std::vector<Timestamp> time_edges{10, 5, 4, 3};
const std::vector<Timestamp> session_edges{6, 8};
const Inputs timed{.edges = time_edges};
const Inputs gapped{.edges = session_edges};
const Inputs two_timed{.topics = {{.name = "in"}, {.name = "more"}}, .edges = time_edges};
const Inputs two_gapped{.topics = two_timed.topics, .edges = session_edges};
const Inputs many_keys{.topics = {{.keys = 8}}, .edges = {12, 30}};

const Family windows(
    "windows",
    {
        {.name = "tumbling_count", .build = tumbling_count, .inputs = timed, .tables = {"out"}, .restarts = true},
        {.name = "tumbling_repartitioned",
         .build = tumbling_repartitioned,
         .inputs = timed,
         .tables = {"out", "sums"},
         .restarts = true,
         .java_faults = {wrong_old_values}},
        {.name = "hopping_aggregate", .build = hopping_aggregate, .inputs = timed, .tables = {"out"}, .restarts = true},
        {.name = "hopping_reduce", .build = hopping_reduce, .inputs = timed, .tables = {"out"}, .restarts = true},
        {.name = "tumbling_deleting", .build = tumbling_deleting, .inputs = timed, .tables = {"out"}, .restarts = true},
        {.name = "sliding_aggregate", .build = sliding_aggregate, .inputs = timed, .tables = {"out"}, .restarts = true},
        {.name = "sliding_reduce", .build = sliding_reduce, .inputs = {.edges = {30}}, .tables = {"out"}},
        {.name = "sliding_count",
         .build = sliding_count,
         .inputs = {.steps = 50, .edges = {7}},
         .tables = {"out"},
         .restarts = true,
         .java_faults = {wrong_old_values}},
        {.name = "session_aggregate",
         .build = session_aggregate,
         .inputs = gapped,
         .tables = {"out"},
         .restarts = true,
         .java_faults = {expires_early, takes_late_records},
         .grace = 8},
        {.name = "session_reduce",
         .build = session_reduce,
         .inputs = gapped,
         .tables = {"out"},
         .java_faults = {expires_early, takes_late_records},
         .grace = 8},
        {.name = "session_count",
         .build = session_count,
         .inputs = gapped,
         .tables = {"out"},
         .restarts = true,
         .java_faults = {wrong_old_values}},
        {.name = "final_tumbling",
         .build = final_tumbling,
         .inputs = timed,
         .tables = {"out"},
         .restarts = true,
         .java_faults = {closes_out_of_time}},
        {.name = "final_hopping",
         .build = final_hopping,
         .inputs = timed,
         .tables = {"out"},
         .restarts = true,
         .java_faults = {closes_out_of_time}},
        {.name = "final_sliding",
         .build = final_sliding,
         .inputs = timed,
         .tables = {"out"},
         .restarts = true,
         .java_faults = {closes_out_of_time}},
        {.name = "final_sessions",
         .build = final_sessions,
         .inputs = gapped,
         .tables = {"out"},
         .java_faults = {expires_early, takes_late_records, closes_out_of_time},
         .grace = 8},
        {.name = "cogroup_hopping",
         .build = cogroup_hopping,
         .inputs = two_timed,
         .tables = {"out"},
         .java_faults = {takes_late_records},
         .grace = 3},
        {.name = "cogroup_sliding",
         .build = cogroup_sliding,
         .inputs = two_timed,
         .tables = {"out"},
         .java_faults = {takes_late_records},
         .grace = 5},
        {.name = "cogroup_sessions",
         .build = cogroup_sessions,
         .inputs = two_gapped,
         .tables = {"out"},
         .java_faults = {expires_early, takes_late_records},
         .grace = 8},
        {.name = "suppress_time_limit", .build = suppress_time_limit, .inputs = many_keys},
        {.name = "suppress_max_records", .build = suppress_max_records, .inputs = many_keys},
        {.name = "suppress_max_bytes", .build = suppress_max_bytes, .inputs = many_keys},
        {.name = "suppress_then_regroup",
         .build = suppress_then_regroup,
         .inputs = timed,
         .java_faults = {wrong_old_values}},
        {.name = "suppress_hopping",
         .build = suppress_hopping,
         .inputs = timed,
         .tables = {"out"},
         .restarts = true,
         .java_faults = {wrong_old_values}},
        {.name = "suppress_sliding",
         .build = suppress_sliding,
         .inputs = timed,
         .tables = {"out"},
         .java_faults = {expires_early, wrong_old_values, takes_late_records, closes_out_of_time},
         .grace = 5},
        {.name = "suppress_sessions",
         .build = suppress_sessions,
         .inputs = gapped,
         .java_faults = {expires_early, wrong_old_values, takes_late_records, closes_out_of_time},
         .grace = 8},
        {.name = "suppress_cogroup",
         .build = suppress_cogroup,
         .inputs = two_timed,
         .java_faults = {deletes_missing_rows, takes_late_records, closes_out_of_time},
         .grace = 5},
    });

}  // namespace
}  // namespace weir::differential
