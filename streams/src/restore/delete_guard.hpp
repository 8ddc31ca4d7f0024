#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "streams/src/ports/clients.hpp"
#include "streams/src/state/changelog_history.hpp"

// Compaction removes a delete `delete.retention.ms` after it has first come across it. A store that had the key before
// and reads on afterwards would keep it for ever.

namespace weir::streams {

/// How long topics keep their deletes, as last heard.
class DeleteRetentions {
 public:
  /// Fails only if asking again may help. A topic whose configs this login may not see is taken to have Kafka's
  /// default.
  Result<void> refresh(RestoreConsumer& consumer, const std::string& topic, const Wait& wait);
  client::Millis of(const std::string& topic) const;
  /// How often to note where these topics end, so that a store which keeps up is never in doubt.
  client::Millis survey_interval() const;

 private:
  std::map<std::string, client::Millis> known_;
  std::set<std::string> hidden_;
};

/// Watches one store read one partition. Times are by the wall clock.
class DeleteGuard {
 public:
  /// `empty_at` is the offset of a store that starts from nothing. `history` must outlive this.
  DeleteGuard(const ChangelogHistory& history, Timestamp now, std::optional<std::int64_t> empty_at)
      : history_(&history), began_(now), last_read_(now), empty_at_(empty_at) {}

  /// Whether a store at `position` must be rebuilt instead of taking `run`: that skips an offset which may have held a
  /// delete. Call it for every run.
  bool may_miss_deletes(std::int64_t position, const PartitionRecords& run, client::Millis retention, Timestamp now);

 private:
  const ChangelogHistory* history_;
  Timestamp began_;
  Timestamp last_read_;
  /// Set for as long as a rebuild goes on without a break. To start that over for its length would never end.
  std::optional<std::int64_t> empty_at_;
};

/// Continues "store … is rebuilt: ".
std::string missed_deletes(const TopicPartition& partition, client::Millis retention);

}  // namespace weir::streams
