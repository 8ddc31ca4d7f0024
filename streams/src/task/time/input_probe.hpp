#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>
#include <weir/topic_partition.hpp>

#include "streams/src/ports/progress.hpp"
#include "streams/src/task/time/offset_source.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// The sources of a sub-topology, after those of all that feed it through topics, upstream ones first.
std::vector<SourceTopics> sources_leading_to(const Plan& plan, std::int32_t subtopology);

/// Finds one horizon after the other. A round notes the ends of the first sources and waits until those are committed,
/// which means that all that follows from them has been written. Then it does the same with the next. So upstream
/// tasks may be busy, as long as they keep up.
class InputProbe {
 public:
  InputProbe(std::vector<SourceTopics> stages, std::int64_t patience, Timestamp unbroken_since);

  /// Returns a horizon if a round has ended, and otherwise null. A failure abandons the round.
  std::shared_ptr<const Horizon> step(OffsetSource& source, Timestamp now);

 private:
  Result<bool> finish_round(OffsetSource& source);
  Result<bool> are_consumed(OffsetSource& source) const;

  std::vector<SourceTopics> stages_;
  Horizon next_;
  /// How many stages have had their ends noted in this round.
  std::size_t noted_ = 0;
  bool broken_ = false;
};

}  // namespace weir::streams
