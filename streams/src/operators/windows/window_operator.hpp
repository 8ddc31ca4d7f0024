#pragma once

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
  bool add(std::string_view key, Timestamp timestamp) final;

 protected:
  struct Stored {
    Timestamp time = 0;
    std::int64_t tail = 0;
    Timestamp timestamp = no_timestamp;
  };

  /// A row is open until stream time is more than `lifetime` past its time.
  WindowOperator(const WindowingParts& parts, std::int64_t lifetime);

  const WindowRules& rules() const { return parts_.rules; }
  WindowValues& values() const { return parts_.values; }
  Timestamp first_open() const;
  /// The latest time of a row from before the task started.
  Timestamp inherited_time() const { return inherited_time_; }
  std::int64_t& longest_session() const { return parts_.notes.longest_session; }
  void count_partly_late() { detail::count_partly_late(parts_.node); }

  /// The key's rows from one time to another, both included, in order, without those that closed more than their
  /// length ago. Valid until the next call.
  std::span<const Stored> find(Timestamp from, Timestamp to);
  /// Valid until the next call.
  std::string_view source(const Stored& row) { return parts_.layout.join({key_, row.time, row.tail}, source_key_); }

  // These are those of WindowValues, for a row's time and tail.
  void add_to(Timestamp time);
  void extend(Timestamp time, const Stored* from);
  void put_held(Timestamp time, std::int64_t tail, Timestamp timestamp);
  void erase(const Stored& row) { values().erase(row_to_write(row.time, row.tail)); }

 private:
  /// Returns whether any window took the record.
  virtual bool update_windows(Timestamp timestamp) = 0;

  WindowRow row_to_write(Timestamp time, std::int64_t tail);
  ClockUse clock_use();
  Timestamp next_time_with_rows(Timestamp from);

  WindowingParts parts_;
  std::int64_t lifetime_;
  Timestamp inherited_time_;
  OperatorClock* clock_ = nullptr;
  std::optional<FinalEmitter> emitter_;
  std::string_view key_;
  // Members, so that their memory is reused.
  std::string written_key_;
  std::string source_key_;
  std::string scan_from_;
  std::string scan_end_;
  std::vector<Stored> found_;
};

std::unique_ptr<Windowing> make_sliding_windowing(const WindowingParts& parts);

}  // namespace weir::detail
