#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "streams/src/ports/clients.hpp"
#include "streams/src/storage/checkpoint.hpp"

namespace weir::streams {

struct ChangelogBounds {
  ChangelogIdentity identity{};
  std::int64_t beginning = 0;
  std::int64_t end = 0;
  /// By the wall clock, before the cluster was asked.
  Timestamp time = 0;
};

/// Looks the changelogs up so that one which is unavailable fails as few others as possible: each leader is asked on
/// its own, and a partition without one is not waited for. `wait` is for each call to the cluster.
///
/// A partition is absent from the result if it was not its own fault that it has no answer. Ask again for it.
std::map<TopicPartition, Result<ChangelogBounds>> look_up_changelogs(RestoreConsumer& consumer,
                                                                     const Partitions& partitions, const Wait& wait);

/// For a store that needs all partitions of a topic, and so waits for their leaders. The result is by partition.
Result<std::vector<ChangelogBounds>> look_up_topic(RestoreConsumer& consumer, const std::string& topic,
                                                   const Wait& wait);

}  // namespace weir::streams
