#pragma once

#include <weir/oidc_config.hpp>
#include <weir/result.hpp>
#include <weir/sasl.hpp>

#include "client/src/logger.hpp"

namespace weir::logins {

/// Checks `config` and its files, without using the network. Fails with `invalid_config`.
///
/// The callback is thread-safe and cheap while its token is fresh. All callbacks for equal configs share one token.
/// Without a valid token, a call waits for one request to the issuer. It fails with `service_unavailable`, which is
/// worth another try, in an outage; `sasl_authentication_failed` if the issuer refuses; `tls_failed`; `invalid_config`
/// if a file has gone bad; and `cancelled` on a stop.
Result<TokenCallback> oidc_token_source(const OidcConfig& config, const client::Logger& logger);

}  // namespace weir::logins
