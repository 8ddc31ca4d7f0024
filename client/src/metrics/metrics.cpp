#include <algorithm>
#include <iterator>

#include <weir/metrics.hpp>

namespace weir {
namespace {

bool is_selected(const Metric& sample, std::string_view name, const Metric::Labels& labels) {
  return sample.name == name && std::includes(sample.labels.begin(), sample.labels.end(), labels.begin(), labels.end());
}

}  // namespace

std::optional<double> Metrics::sum(std::string_view name, const Metric::Labels& labels) const {
  std::optional<double> total;
  for (const Metric& sample : samples) {
    if (is_selected(sample, name, labels)) total = total.value_or(0) + sample.value;
  }
  return total;
}

std::optional<double> Metrics::rate(const Metrics& earlier, std::string_view name, const Metric::Labels& labels) const {
  if (earlier.taken_at >= taken_at) return std::nullopt;
  const double seconds = std::chrono::duration<double>(taken_at - earlier.taken_at).count();
  std::map<Metric::Labels, double> before;
  for (const Metric& sample : earlier.samples) {
    if (is_selected(sample, name, labels)) before[sample.labels] = sample.value;
  }
  std::optional<double> total;
  for (const Metric& sample : samples) {
    if (!is_selected(sample, name, labels)) continue;
    const double start = before[sample.labels];
    total = total.value_or(0) + (sample.value < start ? sample.value : sample.value - start) / seconds;
  }
  return total;
}

void Metrics::append(Metrics other) {
  taken_at = std::max(taken_at, other.taken_at);
  std::move(other.samples.begin(), other.samples.end(), std::back_inserter(samples));
}

}  // namespace weir
