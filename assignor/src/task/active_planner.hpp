#pragma once

#include <vector>

#include "assignor/src/task/census.hpp"

namespace weir::assignor {

/// By task. Each is to be active on its `from`. Where `to` differs, that thread's instance must warm up first.
///
/// If any move has to wait, only those are made or waited for that improve the balance on their own. Half of an
/// exchange could make it worse, and be undone by the next rebalance, for ever.
std::vector<Route> plan_actives(const Census& census);

}  // namespace weir::assignor
