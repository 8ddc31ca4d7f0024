#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/task_assignor.hpp>

#include "streams/src/storage/database.hpp"
#include "streams/src/storage/engine.hpp"

namespace weir::streams {

struct StoreId {
  TaskId task{};
  std::string name{};
};

/// One store's range of keys in the database. A store may have only one engine at a time.
std::unique_ptr<Engine> open_database_engine(std::shared_ptr<Database> database, const StoreId& store);

/// The stores that have anything in the database. Failures are thrown.
std::vector<StoreId> list_stores(Database& database);

}  // namespace weir::streams
