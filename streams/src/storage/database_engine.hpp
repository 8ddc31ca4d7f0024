#pragma once

#include <memory>
#include <string>
#include <string_view>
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

/// The part of a database's key that all entries of one key in a segment of a window or session store begin with; see
/// `StoreLayout`. A key of another store may have one by chance, and is otherwise given none. All keys that begin with
/// a result have that result. Files keep filters of these, under a name that must change if this function does.
std::string_view timed_key_prefix(std::string_view key);

/// The stores that have anything in the database. Failures are thrown.
std::vector<StoreId> list_stores(Database& database);

}  // namespace weir::streams
