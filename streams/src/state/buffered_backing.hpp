#pragma once

#include <memory>

#include "streams/src/state/backing.hpp"
#include "streams/src/storage/engine.hpp"
#include "streams/src/storage/memory_budget.hpp"

namespace weir::streams {

/// Entries in a table in memory, over an ordered engine. They stay in the table until memory runs short, and then all
/// go at once. Without an engine all stay, outside any budget. A null budget sets no limit.
std::unique_ptr<Backing> make_buffered_backing(std::unique_ptr<Engine> engine, std::shared_ptr<MemoryBudget> budget);

}  // namespace weir::streams
