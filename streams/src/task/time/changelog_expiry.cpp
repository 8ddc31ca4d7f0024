#include "streams/src/task/time/changelog_expiry.hpp"

#include <algorithm>
#include <utility>

#include "streams/src/base/arithmetic.hpp"

namespace weir::streams {
namespace {

/// So a changelog holds about an eighth more than it needs.
constexpr std::int64_t marks_per_lifetime = 8;
constexpr std::int64_t least_time_between_marks = 1'000;

}  // namespace

bool expires_by_stream_time(const PlannedStore& store, const Config& config) {
  if (store.changelog.empty() || store.spec.layout.kind == detail::StoreKind::key_value) return false;
  TopicConfigs chosen = store.spec.changelog_configs;
  if (chosen.contains("retention.ms")) return false;
  chosen.insert(config.topic_configs.begin(), config.topic_configs.end());
  const auto policy = chosen.find("cleanup.policy");
  return policy == chosen.end() || policy->second.find("delete") != std::string::npos;
}

ChangelogExpiry::ChangelogExpiry(std::string name, detail::StoreLayout layout, std::int64_t margin,
                                 const CommittedTimes& committed)
    : name_(std::move(name)), layout_(layout), margin_(margin) {
  const auto time = committed.find(TimeFact::mark_time, name_);
  const auto offset = committed.find(TimeFact::mark_offset, name_);
  if (time && offset) marks_.push_back({*time, *offset});
}

void ChangelogExpiry::note(Timestamp highest, std::int64_t offset) {
  if (highest < 0) return;
  const std::int64_t step =
      std::max(detail::time_after(layout_.retention, margin_) / marks_per_lifetime, least_time_between_marks);
  while (!marks_.empty() && (marks_.back().time / step >= highest / step || marks_.back().offset > offset)) {
    marks_.pop_back();
  }
  marks_.push_back({highest, offset});
}

std::optional<std::int64_t> ChangelogExpiry::on_commit(detail::StoreTimes times, std::int64_t offset) {
  if (times.highest < 0) return std::nullopt;
  note(times.highest, offset);
  const Timestamp first_needed = detail::time_before(layout_.first_live_time(times.present), margin_);
  std::optional<std::int64_t> expired;
  for (; marks_.front().time < first_needed; marks_.pop_front()) expired = marks_.front().offset;
  return expired;
}

void ChangelogExpiry::save(ProcessorMetadata& facts) const {
  if (marks_.empty()) return;
  facts[time_key(TimeFact::mark_time, name_)] = marks_.front().time;
  facts[time_key(TimeFact::mark_offset, name_)] = marks_.front().offset;
}

}  // namespace weir::streams
