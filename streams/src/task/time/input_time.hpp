#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>

#include "streams/src/ports/progress.hpp"

namespace weir::streams {

/// The time of an input partition that the application's own tasks write.
class InputTime {
 public:
  /// Others may write to a topic that is not a repartition topic, so that its writers' time only limits a clock.
  explicit InputTime(bool is_repartition) : is_repartition_(is_repartition) {}

  /// It takes effect once the task has read that far.
  void expect(const TopicProgress& progress, std::int32_t partition);
  bool expects_any() const { return !ahead_.empty(); }
  /// For when all records before `position` have been processed. Returns whether the limit has risen.
  bool reach(std::int64_t position);

  void on_record(Timestamp timestamp) {
    quiet_until_ = no_timestamp;
    if (is_ordered_) highest_in_order_ = std::max(highest_in_order_, timestamp);
  }

  /// The clocks that it feeds must be no later than this.
  Timestamp limit() const { return std::max({passed_, quiet_until_, highest_in_order_}); }
  /// They move on to this time even without records.
  Timestamp passed() const { return is_repartition_ ? passed_ : no_timestamp; }
  // These are as in TopicProgress.
  Timestamp held() const { return held_; }
  std::int64_t caught_up_as_of() const { return caught_up_as_of_; }
  bool is_ordered() const { return is_ordered_; }

 private:
  struct Step {
    std::int64_t end = 0;
    Timestamp passed = no_timestamp;
    Timestamp quiet_until = no_timestamp;
    Timestamp held = no_timestamp;
    std::int64_t caught_up_as_of = 0;
  };

  /// Several, so that time goes on while the task works through a backlog.
  std::deque<Step> ahead_;
  Timestamp passed_ = no_timestamp;
  Timestamp quiet_until_ = no_timestamp;
  Timestamp highest_in_order_ = no_timestamp;
  Timestamp held_ = no_timestamp;
  std::int64_t caught_up_as_of_ = 0;
  bool is_ordered_ = false;
  bool is_repartition_;
};

}  // namespace weir::streams
