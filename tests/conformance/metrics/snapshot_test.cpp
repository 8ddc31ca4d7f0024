// What needs no broker: arithmetic on snapshots, and the text format.

#include <algorithm>
#include <chrono>
#include <limits>
#include <random>
#include <string>

#include <weir/metrics.hpp>

#include "client/src/metrics/metrics_writer.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// What stands between the quotes.
std::string as_label(const std::string& value) {
  const std::string text = to_prometheus({.samples = {{"m", {{"l", value}}, 1}}});
  const std::string head = "# TYPE m gauge\nm{l=\"";
  const std::string tail = "\"} 1\n";
  REQUIRE((text.starts_with(head) && text.ends_with(tail)));
  return text.substr(head.size(), text.size() - head.size() - tail.size());
}

TEST_CASE("A sum takes the samples that have the labels, and tells none from zero") {
  const Metrics metrics{.samples = {{"lag", {{"topic", "a"}, {"partition", "0"}}, 3},
                                    {"lag", {{"topic", "a"}, {"partition", "1"}}, 4},
                                    {"lag", {{"topic", "b"}, {"partition", "0"}}, 0},
                                    {"other", {{"topic", "a"}}, 100}}};
  CHECK(metrics.sum("lag") == 7);
  CHECK(metrics.sum("lag", {{"partition", "1"}, {"topic", "a"}}) == 4);
  CHECK(metrics.sum("lag", {{"topic", "b"}}) == 0);
  CHECK_FALSE(metrics.sum("lag", {{"topic", "c"}}));
  CHECK_FALSE(metrics.sum("la"));
}

TEST_CASE("A rate counts from zero for a counter that is new or has started again") {
  const Metrics earlier{.samples = {{"n", {{"id", "grows"}}, 10}, {"n", {{"id", "restarts"}}, 50}}};
  const Metrics later{earlier.taken_at + 2s,
                      {{"n", {{"id", "grows"}}, 30}, {"n", {{"id", "restarts"}}, 4}, {"n", {{"id", "new"}}, 6}}};
  CHECK(later.rate(earlier, "n", {{"id", "grows"}}) == 10);
  CHECK(later.rate(earlier, "n") == 15);
  CHECK_FALSE(later.rate(earlier, "other"));
  CHECK_FALSE(later.rate(later, "n"));
  CHECK_FALSE(earlier.rate(later, "n"));
}

TEST_CASE("The samples of several clients share one heading") {
  const auto of_client = [](const std::string& id, std::int64_t records) {
    Metrics metrics;
    const client::MetricsWriter out(metrics, "x_", id);
    out.counter("records_total", records, "A \"quote\", a \\ and a\nline.");
    out.gauge("lag", 0.5, "");
    return metrics;
  };
  Metrics both = of_client("a", 1);
  both.append(of_client("b", 9'007'199'254'740'991));
  CHECK(to_prometheus(both) == R"(# TYPE x_lag gauge
x_lag{client_id="a"} 0.5
x_lag{client_id="b"} 0.5
# HELP x_records_total A "quote", a \\ and a\nline.
# TYPE x_records_total counter
x_records_total{client_id="a"} 1
x_records_total{client_id="b"} 9007199254740991
)");
  CHECK(to_prometheus({}).empty());
}

TEST_CASE("A histogram's buckets include their bounds and all below") {
  client::Latencies latencies;
  for (const auto duration : {250ms, 500ms, 500ms, 120'000ms}) latencies.add(duration);
  Metrics metrics;
  client::MetricsWriter(metrics, "x_", "a").histogram("seconds", latencies, "");
  CHECK(metrics.sum("x_seconds_bucket", {{"le", "0.1"}}) == 0);
  CHECK(metrics.sum("x_seconds_bucket", {{"le", "0.25"}}) == 1);
  const std::string text = to_prometheus(metrics);
  CHECK(text.starts_with("# TYPE x_seconds histogram\nx_seconds_bucket{client_id=\"a\",le=\"0.001\"} 0\n"));
  CHECK(text.ends_with(R"(x_seconds_bucket{client_id="a",le="60"} 3
x_seconds_bucket{client_id="a",le="+Inf"} 4
x_seconds_sum{client_id="a"} 121.25
x_seconds_count{client_id="a"} 4
)"));
  CHECK(std::ranges::count(text, '#') == 1);
}

TEST_CASE("Names and numbers are made fit for the text format") {
  using Limits = std::numeric_limits<double>;
  const Metrics metrics{.samples = {{"9.a\n", {{"b-c", "d"}}, Limits::infinity()},
                                    {"9.a\n", {{"", "e"}}, -Limits::infinity()},
                                    {"9.a\n", {}, Limits::quiet_NaN()}}};
  CHECK(to_prometheus(metrics) == "# TYPE _9_a_ gauge\n_9_a_{b_c=\"d\"} +Inf\n_9_a_{_=\"e\"} -Inf\n_9_a_ NaN\n");
}

TEST_CASE("Labels are escaped, and are always UTF-8") {
  CHECK(as_label("a\\b\"c\nd") == R"(a\\b\"c\nd)");
  CHECK(as_label("\u00E9\u20AC\U0010FFFF") == "\u00E9\u20AC\U0010FFFF");
  // A stray byte, a character cut short, an overlong form, a surrogate, and a code beyond Unicode.
  for (const std::string bad : {"\x80", "\xFF", "\xE2\x82", "\xC0\xA2", "\xED\xA0\x80", "\xF4\x90\x80\x80"}) {
    CHECK(as_label(bad) == "\uFFFD");
    CHECK(as_label(bad + "\"") == "\uFFFD\\\"");
  }
}

TEST_CASE("Any label can be read back, and none ends its quotes or its line") {
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string value;
    for (auto size = random() % 10; size > 0; --size) value += "\\\"\nn}, #"[random() % 8];
    const std::string label = as_label(value);
    std::string read;
    for (std::size_t i = 0; i < label.size() && label[i] != '"' && label[i] != '\n'; ++i) {
      const bool is_escape = label[i] == '\\';
      if (is_escape) ++i;
      read += is_escape && label.at(i) == 'n' ? '\n' : label.at(i);
    }
    REQUIRE(read == value);
  }
}

}  // namespace
}  // namespace weir::test
