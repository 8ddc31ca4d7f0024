#pragma once

#include <memory>
#include <string>

#include <weir/streams/detail/store/byte_store.hpp>

#include "streams/src/storage/database.hpp"

namespace weir::streams {

/// Reads the keys of the database from `prefix` up to `end`, which all begin with `prefix`, and gives them without it.
/// A value is a timestamp (8 bytes) and then the store's value. The reader must not outlive the database.
std::unique_ptr<detail::ByteReader> open_range_reader(Database& database, std::string prefix, std::string end);

}  // namespace weir::streams
