#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <weir/record.hpp>
#include <weir/result.hpp>
#include <weir/topic_partition.hpp>

#include "consumer/src/topic_pattern.hpp"
#include "streams/src/topology/plan.hpp"

namespace weir::streams {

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

/// What one sub-topology reads.
struct SourceTopics {
  std::vector<std::string> names{};
  std::vector<consumer::TopicPattern> patterns{};

  bool includes(const std::string& topic) const;
};

/// The sources of a sub-topology, after those of all that feed it through topics, upstream ones first.
std::vector<SourceTopics> sources_leading_to(const Plan& plan, std::int32_t subtopology);

/// Each call gives the cluster's present answer, never a cached one.
class OffsetSource {
 public:
  using Positions = std::map<TopicPartition, std::int64_t>;

  virtual ~OffsetSource() = default;
  /// They lie beyond open transactions.
  virtual Result<Positions> ends(const SourceTopics& topics) = 0;
  /// What the application has committed, or the partition's beginning if that is later.
  virtual Result<Positions> consumed(const std::vector<TopicPartition>& partitions) = 0;
};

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

  std::vector<SourceTopics> stages_;
  Horizon next_;
  /// How many stages have had their ends noted in this round.
  std::size_t noted_ = 0;
  bool broken_ = false;
};

}  // namespace weir::streams
