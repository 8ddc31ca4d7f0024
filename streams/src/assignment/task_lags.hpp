#pragma once

#include <cstdint>
#include <map>

#include <weir/task_assignor.hpp>

#include "client/src/logger.hpp"
#include "streams/src/assignment/topic_admin.hpp"
#include "streams/src/assignment/topology_layout.hpp"

namespace weir::streams {

/// By process id: what its threads have reported as `ThreadReport::offset_sums`.
using OffsetSums = std::map<Uuid, std::map<TaskId, std::int64_t>>;

/// Looks up the changelogs' offsets, and fills in the sizes and lags of `state`. If the lookup fails, it logs why,
/// measures against the instance that is furthest ahead, and clears `lags_known`.
void measure_lags(ApplicationState& state, const OffsetSums& reported, const TopologyLayout& layout, TopicAdmin& admin,
                  const client::Logger& log);

}  // namespace weir::streams
