#pragma once

#include <string_view>
#include <vector>

#include <weir/properties.hpp>

#include "client/src/config/table.hpp"
#include "client/src/logger.hpp"

namespace weir::client {

/// Warns of each key that has no effect on a client with this table, unless it is harmless or another client's, and
/// says what to use instead. Keys behind `inner_prefixes` count as the client's own.
void warn_of_unused_keys(const Properties& properties, const Table& table,
                         const std::vector<std::string_view>& inner_prefixes, const Logger& log);

}  // namespace weir::client
