#pragma once

#include <string_view>

#include <weir/security_config.hpp>

namespace weir::client {

/// Takes the login from `sasl.jaas.config`. An error says what is wrong without repeating any value.
Result<void> read_jaas(std::string_view text, SaslConfig& config);

}  // namespace weir::client
