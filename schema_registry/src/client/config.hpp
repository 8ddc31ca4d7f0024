#pragma once

#include <weir/result.hpp>
#include <weir/schema_registry/config.hpp>

#include "client/src/logger.hpp"

namespace weir::schema_registry {

/// Fails with `invalid_config`. It reads no file.
Result<void> check_config(Config config);

client::Logger logger_of(const Config& config);

}  // namespace weir::schema_registry
