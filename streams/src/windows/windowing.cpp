#include <algorithm>

#include "streams/src/windows/window_operator.hpp"

namespace weir::detail {
namespace {

class TimeWindowing final : public WindowOperator {
 public:
  explicit TimeWindowing(const WindowingParts& parts)
      : WindowOperator(parts, time_after(parts.rules.length - 1, parts.rules.grace)) {}

 private:
  bool update_windows(Timestamp timestamp) override {
    const std::int64_t advance = rules().advance;
    const Timestamp earliest = std::max(timestamp - rules().length + 1, first_open());
    const Timestamp last = timestamp - timestamp % advance;
    if (last < earliest) return false;
    if (last - earliest >= advance) {
      for (Timestamp start = earliest + (last - earliest) % advance; start < last; start += advance) add_to(start);
    }
    add_to(last);
    return true;
  }
};

class SessionWindowing final : public WindowOperator {
 public:
  explicit SessionWindowing(const WindowingParts& parts) : WindowOperator(parts, parts.rules.closing_delay()) {}

 private:
  bool update_windows(Timestamp timestamp) override {
    const Timestamp latest_start = time_after(timestamp, rules().length);
    const streams::Window alone{timestamp, timestamp};
    streams::Window merged = alone;
    neighbours_.clear();
    for (const Stored& session : find(timestamp - rules().length, end_of_time)) {
      if (session.tail > latest_start) continue;
      // Java would merge it, and so emit its records a second time. After a quiet spell that would be common.
      if (closes_when_idle() && session.time < first_open()) return false;
      neighbours_.push_back(session);
      merged = {std::min(merged.start, session.tail), std::max(merged.end, session.time)};
    }
    if (merged.end < first_open()) return false;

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
