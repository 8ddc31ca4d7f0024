#include "streams/src/state/changelog_history.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <utility>

#include <fmt/core.h>

// The text has a line "1", its version. Then come "* TIME" for `assume_current_at`, and for each partition
// "TOPIC PARTITION OFFSET TIME [OFFSET TIME]...".

namespace weir::streams {

// The last record lies in the active segment, which is never compacted. Under exactly-once it is the marker that an
// idle store stands just before.
void ChangelogHistory::note_end(const TopicPartition& partition, std::int64_t end, Timestamp time) {
  note(partition, {std::max<std::int64_t>(end - 1, 0), time});
}

void ChangelogHistory::note_empty(const TopicPartition& partition, Timestamp time) {
  forget(partition);
  note(partition, {0, time});
}

void ChangelogHistory::note(const TopicPartition& partition, Sighting sighting) {
  const std::lock_guard lock(mutex_);
  std::vector<Sighting>& seen = sightings_[partition];
  has_news_ = true;
  has_urgent_news_ |= seen.empty();
  // Later times come from before the clock was set back.
  std::erase_if(seen, [&](const Sighting& old) { return old.offset >= sighting.offset || old.time > sighting.time; });
  if (!seen.empty() && seen.back().time == sighting.time) return;
  seen.push_back(sighting);
  // Older sightings lie further apart. That keeps a few dozen, and at most doubles the age that a store is taken for.
  for (auto i = std::ssize(seen) - 2; i > 0; --i) {
    const auto middle = seen.begin() + i;
    if (middle[1].time - middle[-1].time <= sighting.time - middle[1].time) seen.erase(middle);
  }
}

void ChangelogHistory::assume_current_at(Timestamp time) {
  const std::lock_guard lock(mutex_);
  all_current_at_ = time;
  has_news_ = has_urgent_news_ = true;
}

void ChangelogHistory::forget(const TopicPartition& partition) {
  const std::lock_guard lock(mutex_);
  has_news_ |= sightings_.erase(partition) > 0;
}

std::optional<Timestamp> ChangelogHistory::untouched_at(const TopicPartition& partition, std::int64_t offset) const {
  const std::lock_guard lock(mutex_);
  const auto seen = sightings_.find(partition);
  if (seen == sightings_.end()) return all_current_at_;
  const auto later = std::ranges::upper_bound(seen->second, offset, {}, &Sighting::offset);
  if (later == seen->second.begin()) return all_current_at_;
  return std::prev(later)->time;
}

bool ChangelogHistory::has_urgent_news() const {
  const std::lock_guard lock(mutex_);
  return has_urgent_news_;
}

std::optional<std::string> ChangelogHistory::take_text() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_news_, false)) return std::nullopt;
  has_urgent_news_ = false;
  std::string text = "1\n";
  if (all_current_at_) text += fmt::format("* {}\n", *all_current_at_);
  for (const auto& [partition, seen] : sightings_) {
    text += fmt::format("{} {}", partition.topic, partition.partition);
    for (const Sighting& each : seen) text += fmt::format(" {} {}", each.offset, each.time);
    text += '\n';
  }
  return text;
}

void ChangelogHistory::load(std::string_view text) {
  std::istringstream lines{std::string(text)};
  std::string line;
  if (!std::getline(lines, line) || line != "1") return;
  while (std::getline(lines, line)) {
    std::istringstream words(line);
    TopicPartition partition;
    Sighting sighting;
    words >> partition.topic;
    if (partition.topic == "*" && words >> sighting.time && sighting.time >= 0) assume_current_at(sighting.time);
    words >> partition.partition;
    while (words >> sighting.offset >> sighting.time && sighting.time >= 0) note(partition, sighting);
  }
}

}  // namespace weir::streams
