#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "streams/src/state/backing.hpp"
#include "streams/src/storage/log/log_space.hpp"
#include "streams/src/storage/memory_budget.hpp"

namespace weir::streams {

struct LogBackingParts {
  std::filesystem::path folder{};
  std::shared_ptr<LogSpace> space{};
  std::shared_ptr<MemoryBudget> budget{};
  /// See `LogTable`.
  bool has_shelves = false;
  /// Gives a place for the keys in order, when they are first scanned.
  std::function<std::unique_ptr<Backing>()> open_order{};
};

/// Entries in a `LogTable`, whose latest records stay in memory as far as the budget allows.
std::unique_ptr<Backing> make_log_backing(LogBackingParts parts);

}  // namespace weir::streams
