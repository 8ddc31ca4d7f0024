#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <weir/task_assignor.hpp>
#include <weir/topic_partition.hpp>

#include "streams/src/base/committed_times.hpp"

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

/// How far a sub-topology's tasks must read to have seen all that was written to the application before `as_of`.
/// Times are the wall clock's.
struct Horizon {
  std::map<TopicPartition, std::int64_t> ends{};
  Timestamp as_of = 0;
  /// Since then, the cluster has answered and the sub-topologies upstream have kept up.
  Timestamp unbroken_since = 0;
  /// Whoever gets there more milliseconds than this after `as_of` has been lagging.
  std::int64_t patience = 0;
};

}  // namespace weir::streams
