#pragma once

#include <weir/properties.hpp>
#include <weir/result.hpp>

#include "client/src/config/table.hpp"
#include "client/src/logger.hpp"

namespace weir::client {

// Weir reads files in Java's syntax. librdkafka's tools take the rest of a line as it stands.

/// Fails for a line that seems to be meant in librdkafka's way, and warns of one that the two read differently but that
/// seems to be meant in Java's. It looks at the keys of `table`, and at any line that swallows another setting.
Result<void> check_dialect(const Properties& properties, const Table& table, const Logger& log);

}  // namespace weir::client
