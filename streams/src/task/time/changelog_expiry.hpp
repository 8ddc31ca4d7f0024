#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include <weir/streams/streams_config.hpp>

#include "streams/src/base/committed_times.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// Whether Streams deletes the start of the store's changelog as its windows expire. It leaves alone one for which the
/// user has chosen a retention, or a policy that forbids deleting.
bool expires_by_stream_time(const PlannedStore& store, const Config& config);

/// Finds how much of the start of a window or session store's changelog holds only expired rows. A broker cannot: it
/// goes by the wall clock, and would delete the open windows of old events.
class ChangelogExpiry {
 public:
  /// `name` must differ for a changelog that was made again. Rows stay `margin` milliseconds longer than in the store.
  ChangelogExpiry(std::string name, detail::StoreLayout layout, std::int64_t margin, const CommittedTimes& committed);

  /// The store now holds all before `offset`. Returns the offset before which records may be deleted, if that moved.
  std::optional<std::int64_t> on_commit(detail::StoreTimes times, std::int64_t offset);
  /// No record before `offset` is for a window after `highest`.
  void note(Timestamp highest, std::int64_t offset);
  /// Without this, a task that restarts more often than its windows expire would never get to delete anything.
  void save(ProcessorMetadata& facts) const;

 private:
  /// No row before the offset is later than the time.
  struct Mark {
    Timestamp time = no_timestamp;
    std::int64_t offset = 0;
  };

  std::string name_;
  detail::StoreLayout layout_;
  std::int64_t margin_;
  /// The oldest first.
  std::deque<Mark> marks_;
};

}  // namespace weir::streams
