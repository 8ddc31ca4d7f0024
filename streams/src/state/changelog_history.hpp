#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.hpp>
#include <weir/topic_partition.hpp>

namespace weir::streams {

/// Where an instance has seen its changelogs end, and when by the wall clock. That bounds how long compaction can have
/// been at work on the records that a store has yet to read. Thread-safe.
class ChangelogHistory {
 public:
  /// The partition had this end at `time` or later.
  void note_end(const TopicPartition& partition, std::int64_t end, Timestamp time);
  /// The partition's store was empty at `time` or later, and so needs none of the earlier deletes.
  void note_empty(const TopicPartition& partition, Timestamp time);
  /// Says that all stores were up to date at that time. It stands in for the history that release 0.1 did not keep.
  void assume_current_at(Timestamp time);
  void forget(const TopicPartition& partition);

  /// The latest time at which no delete that matters, from `offset` on, had been compacted yet.
  std::optional<Timestamp> untouched_at(const TopicPartition& partition, std::int64_t offset) const;

  /// Whether there is news without which a restart would know nothing of some store.
  bool has_urgent_news() const;
  /// The text to keep, unless nothing has changed since the last call.
  std::optional<std::string> take_text();
  /// Adds what such a text says. It passes over what it cannot read.
  void load(std::string_view text);

 private:
  struct Sighting {
    std::int64_t offset = 0;
    Timestamp time = 0;
  };

  void note(const TopicPartition& partition, Sighting sighting);

  mutable std::mutex mutex_;
  /// Ascending in both offset and time.
  std::map<TopicPartition, std::vector<Sighting>> sightings_;
  std::optional<Timestamp> all_current_at_;
  bool has_news_ = false;
  bool has_urgent_news_ = false;
};

}  // namespace weir::streams
