#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

/// One figure, named and labelled as Prometheus has it. docs/metrics.md lists them all.
struct Metric {
  enum class Kind {
    counter,    ///< Only grows, from 0 when its client is opened.
    gauge,      ///< Says how things stand.
    histogram,  ///< One of the counters that make up a histogram, whose names end in `_bucket`, `_sum` and `_count`.
  };
  using Labels = std::map<std::string, std::string>;

  std::string name{};
  Labels labels{};
  double value = 0;
  Kind kind = Kind::gauge;
  /// What it measures, in a sentence.
  std::string help{};
};

/// What a client's `metrics()` returns. It is a plain value, which owns its contents and never changes by itself.
struct Metrics {
  std::chrono::steady_clock::time_point taken_at{};
  std::vector<Metric> samples{};

  /// Adds up the samples with this name that have at least these labels. Empty if there is none.
  std::optional<double> sum(std::string_view name, const Metric::Labels& labels = {}) const;

  /// By how much per second those counters have grown since an earlier snapshot. One that is new, or has started again,
  /// counts from 0. Empty if there is none, or if `earlier` is not earlier.
  std::optional<double> rate(const Metrics& earlier, std::string_view name, const Metric::Labels& labels = {}) const;

  /// Adds the samples of another client, which must have another `client.id`, and takes the later of the two times.
  void append(Metrics other);
};

/// The content type with which to serve the result of `to_prometheus`.
inline constexpr const char* prometheus_content_type = "text/plain; version=0.0.4; charset=utf-8";

/// In Prometheus' text format, which is valid whatever bytes the strings hold: in a name, a character that is not
/// allowed becomes `_`, and elsewhere what is not UTF-8 becomes U+FFFD.
std::string to_prometheus(const Metrics& metrics);

}  // namespace weir
