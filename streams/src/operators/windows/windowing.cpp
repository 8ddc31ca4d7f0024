#include <algorithm>

#include "streams/src/base/arithmetic.hpp"
#include "streams/src/operators/windows/hopping_counts.hpp"
#include "streams/src/operators/windows/window_operator.hpp"

namespace weir::detail {
namespace {

class TimeWindowing : public WindowOperator {
 public:
  explicit TimeWindowing(const WindowingParts& parts)
      : WindowOperator(parts, time_after(parts.rules.length - 1, parts.rules.grace)) {}

 protected:
  /// Adds the record to the windows that start from `first` to `last`.
  virtual void add_to_all(Timestamp first, Timestamp last, Timestamp /*timestamp*/) {
    for (Timestamp start = first; start < last; start += rules().advance) add_to(start);
    add_to(last);
  }

 private:
  bool update_windows(Timestamp timestamp) final {
    const std::int64_t advance = rules().advance;
    const Timestamp first = std::max<Timestamp>(timestamp - rules().length + 1, 0);
    const Timestamp earliest = std::max(first, first_open());
    // Most records have the last window of the one before, which saves a division.
    if (timestamp < last_ || timestamp - last_ >= advance) last_ = timestamp - timestamp % advance;
    if (last_ < earliest) return false;
    if (earliest > first && last_ - first >= advance && round_up(first, advance) < earliest) count_partly_late();
    add_to_all(last_ - earliest < advance ? last_ : earliest + (last_ - earliest) % advance, last_, timestamp);
    return true;
  }

  Timestamp last_ = 0;
};

/// A count in hopping windows, whose updates wait in a cache. Records that have all their windows in common are counted
/// together first, so a frequent key costs one update for a record and not one for each of its windows.
class HoppingCountWindowing final : public TimeWindowing, private DeferredUpdates {
 public:
  explicit HoppingCountWindowing(const WindowingParts& parts) : TimeWindowing(parts) {
    // The emitter's hold covers all open windows.
    if (rules().final_results) return;
    time_of(*wiring_of(parts.node).context).hold_back([this] {
      const Timestamp earliest = std::min(shared().rows.earliest_waiting(), counts_.earliest_timestamp());
      return Hold{earliest, earliest == end_of_time};
    });
  }

 private:
  void add_to_all(Timestamp first, Timestamp last, Timestamp timestamp) override {
    // An update is forwarded with the headers of its latest record.
    if (record_has_headers() && !rules().final_results) {
      apply();
      return TimeWindowing::add_to_all(first, last, timestamp);
    }
    counts_.add(record_key(), first, last, timestamp);
    shared().highest_time = std::max(shared().highest_time, last);
    shared().notes.deferred = this;
    if (counts_.is_full()) apply();
  }

  void complete_closed_rows() override {
    if (counts_.earliest_window() < first_open()) apply();
  }

  void apply() override {
    counts_.drain([this](const HoppingCounts::Slice& slice) {
      for (Timestamp start = slice.first;; start += rules().advance) {
        add_count({slice.key, start}, slice.records, slice.highest_timestamp);
        if (start == slice.last) break;
      }
    });
  }

  HoppingCounts counts_;
};

class SessionWindowing final : public WindowOperator {
 public:
  explicit SessionWindowing(const WindowingParts& parts)
      : WindowOperator(parts, time_after(parts.rules.length, parts.rules.grace)) {}

 private:
  bool update_windows(Timestamp timestamp) override {
    const streams::Window alone{timestamp, timestamp};
    streams::Window merged = alone;
    bool is_inside = false;
    find_neighbours(timestamp);
    for (const Stored& session : neighbours_) {
      // A session that has closed is final.
      if (session.time < first_open()) return false;
      merged = {std::min(merged.start, session.tail), std::max(merged.end, session.time)};
      is_inside = is_inside || session.tail <= timestamp;
    }
    // Before an open session's start, so old a record might reach one that has closed and expired.
    if (timestamp < first_open() && !is_inside) return false;
    longest_session() = std::max(longest_session(), merged.end - merged.start);

    // The user's functions run first, so that one that throws costs no session.
    values().hold_initial();
    for (const Stored& session : neighbours_) values().merge_into_held(source(session));
    values().add_to_held();
    if (merged != alone) {
      for (const Stored& session : neighbours_) erase(session);
    }
    put_held(merged.end, merged.start, timestamp);
    return true;
  }

  /// A key's sessions do not overlap, so the search goes outwards from the record and skips the span of each that it
  /// finds. It meets neither the key's other sessions nor the deleted rows that a growing one has left behind.
  void find_neighbours(Timestamp timestamp) {
    neighbours_.clear();
    const Timestamp latest_start = time_after(timestamp, rules().length);
    const Timestamp latest_end = std::max(time_after(latest_start, longest_session()), inherited_time());
    for (auto later = find_first(timestamp, latest_end); later && later->tail <= latest_start;) {
      neighbours_.push_back(*later);
      later = later->time < latest_start ? find_first(later->time + 1, latest_end) : std::nullopt;
    }
    Timestamp before = neighbours_.empty() ? timestamp : std::min(timestamp, neighbours_.front().tail);
    while (const auto earlier = find_last(timestamp - rules().length, before - 1)) {
      neighbours_.insert(neighbours_.begin(), *earlier);
      before = std::min(earlier->tail, earlier->time);
    }
  }

  std::vector<Stored> neighbours_;
};

}  // namespace

std::unique_ptr<Windowing> make_windowing(const WindowingParts& parts) {
  if (parts.rules.kind == WindowKind::time) {
    const bool shares = parts.rules.is_count && parts.rules.advance < parts.rules.length && parts.rows.is_write_back();
    if (shares) return std::make_unique<HoppingCountWindowing>(parts);
    return std::make_unique<TimeWindowing>(parts);
  }
  if (parts.rules.kind == WindowKind::session) return std::make_unique<SessionWindowing>(parts);
  return make_sliding_windowing(parts);
}

}  // namespace weir::detail
