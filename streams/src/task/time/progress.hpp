#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weir/task_assignor.hpp>

#include "streams/src/task/time/committed_times.hpp"

namespace weir::streams {

/// How far the tasks that write a topic have got. It is true for a reader once that has reached its partition's end.
struct TopicProgress {
  /// By partition.
  std::vector<std::int64_t> ends{};
  /// They have all passed this time, or are caught up and quiet.
  Timestamp passed = no_timestamp;
  /// They had nothing earlier than this to write. It is later than `passed` while the topic is quiet and other inputs
  /// are not, and it lapses with the topic's next record.
  Timestamp quiet_until = no_timestamp;
  /// The earliest time that any buffer upstream holds.
  Timestamp held = no_timestamp;
  /// They have processed all that was written before the look with this number.
  std::int64_t caught_up_as_of = 0;
  /// Whether one task writes it, in the order of its input, so that the records themselves tell the time.
  bool is_ordered = false;
};

/// What one look at the application's committed offsets has found.
struct ApplicationProgress {
  /// Of the plan's feeds. One that could not be looked up is absent.
  std::map<std::string, TopicProgress> topics{};
  std::map<TaskId, CommittedTimes> tasks{};
};

}  // namespace weir::streams
