#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <weir/streams/restore_progress.hpp>

#include "client/src/logger.hpp"
#include "streams/src/restore/changelog_lookup.hpp"
#include "streams/src/restore/delete_guard.hpp"

namespace weir::streams {

inline bool is_behind(const RestoreProgress& progress) { return progress.offset < progress.end_offset; }

/// Whether a store that gets this error has an offset from which it cannot read on.
bool means_place_lost(const Error& error);

/// Reads changelogs for the stores that follow them, and knows how far each has come. It touches no store: its user
/// looks a changelog up, judges the store, calls `begin` and `assign`, and applies what `read` returns. For one thread.
class ChangelogLoader {
 public:
  using Listener = std::function<void(const RestoreProgress&)>;

  /// What a store holds at first, which decides the deletes that it must not miss.
  enum class Holds { nothing, earlier_records, last_copy };

  /// One store's way through one partition.
  struct Load {
    TaskId task{};
    std::string store{};
    TopicPartition partition{};
    ChangelogBounds bounds{};
    std::int64_t offset = 0;
    Holds holds = Holds::earlier_records;
    /// Whether anything waits for it to reach the end of its bounds. Only then do the listener and the log hear of it.
    bool is_awaited = false;
  };

  /// Such a load must begin again, or be left out of the assignment.
  struct LostPlace {
    TopicPartition partition;
    Error cause;
    /// Otherwise the changelog no longer has the store's offset.
    bool may_miss_deletes = false;
  };

  struct Batch {
    /// Keeps the runs valid.
    Fetched fetched{};
    /// At most one for each partition. Apply each and call `advance`, or else end its load.
    std::vector<PartitionRecords> runs{};
    std::vector<LostPlace> lost{};
  };

  /// `history` must outlive the loader. The listener may be empty.
  ChangelogLoader(std::unique_ptr<RestoreConsumer> consumer, ChangelogHistory& history,
                  std::function<Timestamp()> wall_clock, client::Logger log, Listener listener);

  /// For questions. Only the loader may assign, seek and poll.
  RestoreConsumer& consumer() { return *consumer_; }
  ChangelogHistory& history() { return history_; }
  DeleteRetentions& retentions() { return retentions_; }
  Timestamp wall_time() const { return wall_clock_(); }

  /// As `look_up_changelogs` and `look_up_topic`. They also set the time, and learn how long deletes are kept.
  std::map<TopicPartition, Result<ChangelogBounds>> look_up(const Partitions& partitions, const Wait& wait);
  Result<std::vector<ChangelogBounds>> look_up(const std::string& topic, const Wait& wait);

  /// Replaces any earlier load of the partition. The result is kept current until the load ends.
  const RestoreProgress& begin(const Load& load);
  /// These report a load that is still behind as suspended.
  void end(const TopicPartition& partition);
  void end_all();
  /// Whether an awaited load is still behind.
  bool is_loading() const;

  /// Chooses the loads that `read` serves. Each goes on from its offset.
  Result<void> assign(const Partitions& partitions);
  bool has_assignment() const { return !assigned_.empty(); }
  /// Polls once. A stop gives an empty batch.
  Result<Batch> read(const Wait& wait);
  /// Says that the store has dealt with the run, and taken in so many of its records.
  void advance(const PartitionRecords& run, std::int64_t records);

 private:
  struct Reading {
    RestoreProgress progress{};
    bool is_awaited = false;
    Timestamp logged_at = 0;
    std::optional<DeleteGuard> guard{};

    bool is_loading() const { return is_awaited && is_behind(progress); }
  };

  void log_progress(Timestamp now);
  void report(RestoreProgress& progress, RestoreProgress::Stage stage) const;

  std::unique_ptr<RestoreConsumer> consumer_;
  ChangelogHistory& history_;
  std::function<Timestamp()> wall_clock_;
  client::Logger log_;
  Listener listener_;
  DeleteRetentions retentions_;
  std::map<TopicPartition, Reading> readings_;
  Partitions assigned_;
  /// Where the consumer's position is known to be the load's offset.
  std::set<TopicPartition> in_step_;
};

}  // namespace weir::streams
