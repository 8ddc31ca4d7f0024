#pragma once

#include "streams/src/topology/plan.hpp"

namespace weir::streams {

/// Fills in what the plan says about time: its feeds, the rules of its sources, the tasks' clocks and the stores that
/// expire by those. A topic that leads back to itself is treated like one from outside.
void plan_time_flow(Plan& plan);

}  // namespace weir::streams
