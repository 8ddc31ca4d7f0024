#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/src/time.hpp"
#include "streams/src/ports/progress.hpp"
#include "streams/src/task/time/offset_source.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// Works out how far the writers of each feed have got, from what they commit and from where the topics end. A topic's
/// time is the minimum over its writers.
///
/// A writer that is quiet must not stall it. So each look notes where a writer's inputs end, and how late the others
/// are. Once the writer has committed up to there without moving its own time, it counts as that late too.
class ProgressProbe {
 public:
  /// A writer is quiet once its time has stood still for `quiet_after`. Until then it counts with its own time even if
  /// it is caught up, since a producer's batches for different partitions do not arrive at once.
  ProgressProbe(const Plan& plan, client::Millis quiet_after);

  struct Findings {
    /// Null if not even the committed offsets could be read.
    std::shared_ptr<const ApplicationProgress> progress{};
    /// Why time stands still: the look is incomplete, or a writer that has long been quiet holds it.
    std::optional<Error> error{};
  };

  /// `number` must rise from call to call, from 1 on. Committed timestamps after `latest_timestamp` are ignored.
  Findings look(OffsetSource& source, std::int64_t number, client::Time now, Timestamp latest_timestamp);

 private:
  using Positions = OffsetSource::Positions;

  /// The state of things at one look.
  struct Mark {
    /// Of the writer's inputs.
    Positions ends{};
    /// The sum of the topic's ends, and the latest time that anyone had written to it.
    std::int64_t written = 0;
    Timestamp latest_written = no_timestamp;
    /// The writer's inputs would get nothing earlier than this.
    Timestamp quiet_until = no_timestamp;
    std::int64_t as_of = 0;
  };

  /// One task that writes a topic.
  struct Writer {
    Timestamp time = no_timestamp;
    std::optional<client::Time> moved_at{};
    /// A busy task never reaches the latest ends, so it keeps to one mark until it gets there.
    std::optional<Mark> ahead{};
    std::optional<Mark> reached{};
  };

  class Look;

  std::vector<Feed> feeds_;
  TaskLookup lookup_;
  client::Millis quiet_after_;
  /// By topic and task.
  std::map<std::pair<std::string, TaskId>, Writer> writers_;
  /// As of the last look.
  Positions committed_;
};

}  // namespace weir::streams
