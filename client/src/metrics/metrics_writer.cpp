#include "client/src/metrics/metrics_writer.hpp"

#include <fmt/core.h>

#include "client/src/host/host.hpp"

namespace weir::client {

MetricsWriter::MetricsWriter(Metrics& metrics, std::string prefix, const std::string& client_id)
    : metrics_(metrics), prefix_(std::move(prefix)), labels_{{"client_id", client_id}} {
  metrics.taken_at = host().now();
}

MetricsWriter MetricsWriter::with(const std::string& label, std::string value) const {
  MetricsWriter narrower = *this;
  narrower.labels_[label] = std::move(value);
  return narrower;
}

void MetricsWriter::histogram(const std::string& name, const Latencies& latencies, std::string_view help) const {
  const auto& bounds = Latencies::bounds_in_seconds;
  double count = 0;
  for (std::size_t bucket = 0; bucket < latencies.counts.size(); ++bucket) {
    count += static_cast<double>(latencies.counts[bucket]);
    with("le", bucket < bounds.size() ? fmt::format("{}", bounds[bucket]) : "+Inf")
        .add(Metric::Kind::histogram, name + "_bucket", count, help);
  }
  add(Metric::Kind::histogram, name + "_sum", latencies.total_seconds, help);
  add(Metric::Kind::histogram, name + "_count", count, help);
}

void MetricsWriter::add(Metric::Kind kind, std::string_view name, double value, std::string_view help) const {
  metrics_.samples.push_back({prefix_ + std::string(name), labels_, value, kind, std::string(help)});
}

}  // namespace weir::client
