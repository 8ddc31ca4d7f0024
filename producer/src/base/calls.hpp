#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

#include <weir/error.hpp>
#include <weir/producer_config.hpp>
#include <weir/wait.hpp>

#include "client/src/host/host.hpp"
#include "client/src/time.hpp"

// What the producer's blocking calls have in common.
namespace weir::producer {

inline Error closed_error() { return {ErrorCode::closed, "the producer is closed"}; }

inline Error called_from_callback(std::string_view method) {
  return {ErrorCode::illegal_state, fmt::format("{}() cannot be called from a delivery callback", method)};
}

inline client::Time deadline_of(const Wait& wait, client::Millis default_timeout = client::Millis::max()) {
  return client::after(client::host().now(), wait.timeout().value_or(default_timeout));
}

/// Names the timeout of a call whose default is `max.block.ms`.
inline std::string blocking_limit(const ProducerConfig& config, const Wait& wait) {
  if (wait.timeout()) return fmt::format("{} ms", wait.timeout()->count());
  return fmt::format("max.block.ms ({} ms)", config.max_block.count());
}

}  // namespace weir::producer
