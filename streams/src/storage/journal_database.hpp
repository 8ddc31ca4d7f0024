#pragma once

#include <memory>

#include <weir/result.hpp>

#include "streams/src/storage/database.hpp"

namespace weir::streams {

/// Stands in for RocksDB on a simulated disk, and syncs only what that would. It keeps all entries in memory, starts no
/// thread and never blocks. Its files never reach a real disk, so their format may change freely.
Result<std::shared_ptr<Database>> open_journal_database(const Database::Settings& settings);

}  // namespace weir::streams
