#include "streams/src/restore/delete_guard.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

#include <fmt/core.h>

namespace weir::streams {
namespace {

constexpr client::Millis kafkas_delete_retention = std::chrono::hours{24};
constexpr client::Millis shortest_survey_interval{250};
constexpr client::Millis longest_survey_interval{10'000};
/// A reader that is at work cannot show that it has been in touch more recently than this.
constexpr client::Millis shortest_break = 4 * shortest_survey_interval;

/// The markers of transactions and aborted records leave gaps too, which a consumer cannot tell from compaction's.
std::optional<std::int64_t> first_gap(std::int64_t position, const PartitionRecords& run) {
  if (run.next_offset - position <= std::ssize(run.records)) return std::nullopt;
  for (const RecordView& record : run.records) {
    if (record.offset != position) break;
    ++position;
  }
  return position;
}

}  // namespace

Result<void> DeleteRetentions::refresh(RestoreConsumer& consumer, const std::string& topic, const Wait& wait) {
  if (hidden_.contains(topic)) return {};
  auto configs = consumer.topic_configs(topic, wait);
  if (!configs) {
    if (configs.error().recovery() == Recovery::retry || wait.stop().stop_requested()) return configs.error();
    hidden_.insert(topic);
    return {};
  }
  const std::string policy = (*configs)["cleanup.policy"].value.value_or("compact");
  const std::string text = (*configs)["delete.retention.ms"].value.value_or("");
  std::int64_t retention = kafkas_delete_retention.count();
  std::from_chars(text.data(), text.data() + text.size(), retention);
  known_[topic] = policy.find("compact") == std::string::npos ? client::Millis::max() : client::Millis{retention};
  return {};
}

client::Millis DeleteRetentions::of(const std::string& topic) const {
  const auto found = known_.find(topic);
  return found == known_.end() ? kafkas_delete_retention : found->second;
}

client::Millis DeleteRetentions::survey_interval() const {
  client::Millis interval = longest_survey_interval;
  for (const auto& [topic, retention] : known_) interval = std::min(interval, retention / 4);
  return std::max(interval, shortest_survey_interval);
}

bool DeleteGuard::may_miss_deletes(std::int64_t position, const PartitionRecords& run, client::Millis retention,
                                   Timestamp now) {
  if (retention == client::Millis::max()) return false;
  const auto is_recent = [&](Timestamp time) {
    const client::Millis limit = time >= began_ ? std::max(retention, shortest_break) : retention;
    return std::chrono::abs(client::Millis{now - time}) < limit;
  };
  const Timestamp last_read = std::exchange(last_read_, now);
  if (empty_at_ == position) return false;

  const auto gap = first_gap(position, run);
  const auto untouched = history_->untouched_at(run.partition, gap.value_or(position));
  const bool is_safe = untouched && is_recent(*untouched);
  if (!is_recent(last_read) || (is_safe && *untouched > began_)) empty_at_.reset();
  return gap && !is_safe && !empty_at_;
}

std::string missed_deletes(const TopicPartition& partition, client::Millis retention) {
  return fmt::format("it may have missed deletes, having been behind {} for longer than its delete.retention.ms of {}",
                     to_string(partition), retention.count());
}

}  // namespace weir::streams
