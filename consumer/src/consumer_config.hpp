#pragma once

#include <weir/consumer_config.hpp>

#include "client/src/config/table.hpp"

namespace weir::consumer {

/// The keys that a consumer has beyond those of `config.client`.
client::Table table_of(ConsumerConfig& config);

/// Those that a consumer inside Streams lacks.
client::Table deserializer_table();

client::Setting offset_reset(OffsetReset& member);

/// Fails with `invalid_config`, naming the key, its value and what is allowed. Covers `config.client` too.
Result<void> validate(const ConsumerConfig& config);

}  // namespace weir::consumer
