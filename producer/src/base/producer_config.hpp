#pragma once

#include <weir/producer_config.hpp>

#include "client/src/config/table.hpp"

namespace weir::producer {

/// The keys that a producer has beyond those of `config.client`.
client::Table table_of(ProducerConfig& config);

/// Those that a producer inside Streams lacks.
client::Table serializer_table();

/// Fails with `invalid_config`, naming the key, its value and what is allowed. Covers `config.client` too.
Result<void> validate(const ProducerConfig& config);

/// What `enable_idempotence` comes to, given the other settings. Requires a valid config.
bool is_idempotent(const ProducerConfig& config);

}  // namespace weir::producer
