#pragma once

#include <weir/client_config.hpp>

#include "client/src/logger.hpp"

namespace weir::client {

/// Checks the login of a config and reads its files, without using the network. Fails with `invalid_config`.
using LinkedLogin = Result<SaslMechanismFactory> (*)(const ClientConfig& config, const Logger& logger);

}  // namespace weir::client

// weir::logins defines these. In a program without it their addresses are null, so the client needs neither libcurl
// nor GSSAPI.
extern "C" {
[[gnu::weak]] extern const weir::client::LinkedLogin weir_aws_msk_login;
[[gnu::weak]] extern const weir::client::LinkedLogin weir_kerberos_login;
[[gnu::weak]] extern const weir::client::LinkedLogin weir_oidc_login;
}
