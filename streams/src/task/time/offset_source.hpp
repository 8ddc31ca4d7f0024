#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include <weir/result.hpp>
#include <weir/topic_partition.hpp>

#include "streams/src/topology/source_topics.hpp"

namespace weir::streams {

/// Each call gives the cluster's present answer, never a cached one.
class OffsetSource {
 public:
  using Positions = std::map<TopicPartition, std::int64_t>;

  virtual ~OffsetSource() = default;

  /// The application's.
  virtual Result<Offsets> committed() = 0;
  virtual Result<Positions> beginnings(const std::vector<TopicPartition>& partitions) = 0;
  /// They lie beyond open transactions.
  virtual Result<Positions> ends(const SourceTopics& topics) = 0;
};

}  // namespace weir::streams
