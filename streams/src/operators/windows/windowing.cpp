#include <algorithm>

#include "streams/src/base/arithmetic.hpp"
#include "streams/src/operators/windows/window_operator.hpp"

namespace weir::detail {
namespace {

class TimeWindowing final : public WindowOperator {
 public:
  explicit TimeWindowing(const WindowingParts& parts)
      : WindowOperator(parts, time_after(parts.rules.length - 1, parts.rules.grace)) {}

 private:
  bool update_windows(Timestamp timestamp) override {
    const std::int64_t advance = rules().advance;
    const Timestamp first = std::max<Timestamp>(timestamp - rules().length + 1, 0);
    const Timestamp earliest = std::max(first, first_open());
    const Timestamp last = timestamp - timestamp % advance;
    if (last < earliest) return false;
    if (earliest > first && last - first >= advance && round_up(first, advance) < earliest) count_partly_late();
    if (last - earliest >= advance) {
      for (Timestamp start = earliest + (last - earliest) % advance; start < last; start += advance) add_to(start);
    }
    add_to(last);
    return true;
  }
};

class SessionWindowing final : public WindowOperator {
 public:
  explicit SessionWindowing(const WindowingParts& parts)
      : WindowOperator(parts, time_after(parts.rules.length, parts.rules.grace)) {}

 private:
  bool update_windows(Timestamp timestamp) override {
    const Timestamp latest_start = time_after(timestamp, rules().length);
    const streams::Window alone{timestamp, timestamp};
    streams::Window merged = alone;
    neighbours_.clear();
    bool is_inside = false;
    const Timestamp latest_end = std::max(time_after(latest_start, longest_session()), inherited_time());
    for (const Stored& session : find(timestamp - rules().length, latest_end)) {
      if (session.tail > latest_start) continue;
      // A session that has closed is final.
      if (session.time < first_open()) return false;
      neighbours_.push_back(session);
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

  std::vector<Stored> neighbours_;
};

}  // namespace

std::unique_ptr<Windowing> make_windowing(const WindowingParts& parts) {
  if (parts.rules.kind == WindowKind::time) return std::make_unique<TimeWindowing>(parts);
  if (parts.rules.kind == WindowKind::session) return std::make_unique<SessionWindowing>(parts);
  return make_sliding_windowing(parts);
}

}  // namespace weir::detail
