#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include <weir/client_config.hpp>

#include "client/src/logger.hpp"

namespace weir::client {

/// Those of weir::logins count too.
bool is_built_in(std::string_view mechanism);

/// Whether OAUTHBEARER can carry them. Fails with `invalid_argument`.
Result<void> check_extensions(const std::map<std::string, std::string>& extensions);

std::unique_ptr<SaslMechanism> make_oauthbearer(TokenCallback callback);

/// The mechanism that `client` names. Fails with `invalid_config` if there is none, or it lacks its credentials.
Result<SaslMechanismFactory> choose_mechanism(const ClientConfig& client, const Logger& logger);

}  // namespace weir::client
