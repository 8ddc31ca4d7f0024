#pragma once

#include <cstdint>
#include <map>
#include <set>

#include <weir/task_assignor.hpp>

#include "client/src/logger.hpp"
#include "streams/src/group/topic_admin.hpp"
#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

/// By process id: what its threads have reported as `ThreadReport::offset_sums`.
using OffsetSums = std::map<Uuid, std::map<TaskId, std::int64_t>>;

/// Looks up the changelogs' offsets, and fills in the sizes and lags of `state`. If the lookup fails, it logs why,
/// measures against the instance that is furthest ahead, and clears `lags_known`.
void measure_lags(ApplicationState& state, const OffsetSums& reported, const TopologyLayout& layout, TopicAdmin& admin,
                  const client::Logger& log);

/// For tasks whose changelogs do not hold their state: makes the instance with the latest copy the only one that has
/// caught up, and every other as far behind as can be.
void pin_to_copies(ApplicationState& state, const OffsetSums& reported, const std::set<TaskId>& tasks);

}  // namespace weir::streams
