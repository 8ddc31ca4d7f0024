#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams/detail/operators/windowing.hpp>

#include "streams/src/operators/time/node_time.hpp"
#include "streams/src/operators/windows/final_emitter.hpp"

namespace weir::detail {

/// What all kinds of windows share: stream time, final results, and the way to the rows of the current record's key.
/// A row's time is a window's start or a session's end.
class WindowOperator : public Windowing {
 public:
  bool add(std::string_view key, Timestamp timestamp, bool has_headers) final;

 protected:
  struct Stored {
    Timestamp time = 0;
    std::int64_t tail = 0;
    Timestamp timestamp = no_timestamp;
  };

  /// A row is open until stream time is more than `lifetime` past its time.
  WindowOperator(const WindowingParts& parts, std::int64_t lifetime);

  const WindowingParts& shared() const { return parts_; }
  const WindowRules& rules() const { return parts_.rules; }
  WindowValues& values() const { return parts_.values; }
  Timestamp first_open() const;
  std::string_view record_key() const { return key_; }
  bool record_has_headers() const { return has_headers_; }
  /// The latest time of a row from before the task started.
  Timestamp inherited_time() const { return inherited_time_; }
  std::int64_t& longest_session() const { return parts_.notes.longest_session; }
  void count_partly_late() { detail::count_partly_late(parts_.node); }

  /// The key's rows from one time to another, both included, in order, without those that closed more than their
  /// length ago. Valid until the next call.
  std::span<const Stored> find(Timestamp from, Timestamp to);
  /// Only the first or the last of those.
  std::optional<Stored> find_first(Timestamp from, Timestamp to);
  std::optional<Stored> find_last(Timestamp from, Timestamp to);
  /// Valid until the next call.
  std::string_view source(const Stored& row) { return parts_.layout.join({key_, row.time, row.tail}, source_key_); }

  // These are those of WindowValues, for a row's time and tail.
  void add_to(Timestamp time);
  void extend(Timestamp time, const Stored* from);
  void put_held(Timestamp time, std::int64_t tail, Timestamp timestamp);
  void erase(const Stored& row);
  void add_count(const TimedKey& row, std::int64_t records, Timestamp timestamp);

 private:
  /// Returns whether any window took the record.
  virtual bool update_windows(Timestamp timestamp) = 0;
  /// Comes before the rows up to `first_open()` are emitted.
  virtual void complete_closed_rows() {}

  std::span<const Stored> find_at_most(std::size_t limit, Timestamp from, Timestamp to);
  Timestamp earliest_to_find() const;
  void set_scan_range(Timestamp from, Timestamp to);
  Stored stored_of(const StoredEntry& row) const;
  WindowRow row_to_write(Timestamp time, std::int64_t tail);
  ClockUse clock_use();
  Timestamp next_time_with_rows(Timestamp from);

  WindowingParts parts_;
  std::int64_t lifetime_;
  Timestamp inherited_time_;
  OperatorClock* clock_ = nullptr;
  std::optional<FinalEmitter> emitter_;
  std::string_view key_;
  bool has_headers_ = false;
  // Members, so that their memory is reused.
  std::string written_key_;
  std::string source_key_;
  std::string scan_from_;
  std::string scan_end_;
  std::vector<Stored> found_;
};

std::unique_ptr<Windowing> make_sliding_windowing(const WindowingParts& parts);

}  // namespace weir::detail
