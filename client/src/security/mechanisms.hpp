#pragma once

#include <string_view>

#include <weir/client_config.hpp>

#include "client/src/logger.hpp"

namespace weir::client {

bool is_built_in(std::string_view mechanism);

/// The mechanism that `client` names. Fails with `invalid_config` if there is none, or it lacks its credentials.
Result<SaslMechanismFactory> choose_mechanism(const ClientConfig& client, const Logger& logger);

}  // namespace weir::client
