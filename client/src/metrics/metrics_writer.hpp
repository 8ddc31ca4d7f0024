#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <weir/metrics.hpp>

#include "client/src/metrics/latencies.hpp"

namespace weir::client {

/// Adds samples to a snapshot, which must outlive it.
class MetricsWriter {
 public:
  /// Stamps the snapshot with the time. Each sample's name gets the prefix, and its labels the client id.
  MetricsWriter(Metrics& metrics, std::string prefix, const std::string& client_id);

  /// A writer whose samples have one more label.
  MetricsWriter with(const std::string& label, std::string value) const;

  void counter(std::string_view name, auto value, std::string_view help) const {
    add(Metric::Kind::counter, name, static_cast<double>(value), help);
  }
  void gauge(std::string_view name, auto value, std::string_view help) const {
    add(Metric::Kind::gauge, name, static_cast<double>(value), help);
  }
  void histogram(const std::string& name, const Latencies& latencies, std::string_view help) const;

 private:
  void add(Metric::Kind kind, std::string_view name, double value, std::string_view help) const;

  Metrics& metrics_;
  std::string prefix_;
  Metric::Labels labels_;
};

}  // namespace weir::client
