#pragma once

#include <memory>

#include <weir/result.hpp>

#include "streams/src/storage/database.hpp"

namespace weir::streams {

/// Needs the real disk. Closing it joins a thread.
Result<std::shared_ptr<Database>> open_rocksdb_database(const Database::Settings& settings);

}  // namespace weir::streams
