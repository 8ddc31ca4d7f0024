#pragma once

#include <string_view>
#include <vector>

#include <weir/client_config.hpp>
#include <weir/properties.hpp>
#include <weir/result.hpp>

namespace weir::client {

/// Fails if a key that `config` was not read from asks for security, while `config` is plaintext only by default.
/// Warns of a mechanism that Weir lacks. Keys behind `inner_prefixes` are read later.
Result<void> check_unread_security(const Properties& properties, const ClientConfig& config,
                                   const std::vector<std::string_view>& inner_prefixes);

}  // namespace weir::client
