#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>

#include <weir/streams/processor.hpp>

namespace weir::streams {

/// A task's punctuators of one type.
class PunctuationQueue {
 public:
  /// `interval` is in milliseconds and positive.
  Cancellable schedule(Timestamp first_due, std::int64_t interval, Punctuator punctuator);

  bool is_due(Timestamp now) const { return !by_due_time_.empty() && by_due_time_.begin()->first <= now; }
  std::optional<Timestamp> next_due() const {
    return by_due_time_.empty() ? std::nullopt : std::optional(by_due_time_.begin()->first);
  }
  /// Calls each punctuator that is due, once, and returns whether there was any. It calls `make_room` before each, and
  /// if that returns false, the rest stay due.
  bool punctuate(Timestamp now, const std::function<bool()>& make_room = {});

 private:
  struct Schedule {
    std::int64_t interval = 0;
    Punctuator punctuator;
    Cancellable handle;
  };

  std::multimap<Timestamp, Schedule> by_due_time_;
};

}  // namespace weir::streams
