#pragma once

#include <vector>

#include "assignor/src/task/census.hpp"

namespace weir::assignor {

/// Balance says how much each thread gives and takes, but logged tasks of one weight can stand in for each other.
/// This picks those whose state is already where they would go, which is also what makes a later rebalance finish the
/// move that a warm-up began. No thread's load changes, and no more tasks move. `routes` is by task.
void reroute_to_copies(const Census& census, std::vector<Route>& routes);

}  // namespace weir::assignor
