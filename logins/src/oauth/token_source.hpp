#pragma once

#include <weir/oidc_config.hpp>
#include <weir/result.hpp>
#include <weir/sasl.hpp>

#include "client/src/logger.hpp"
#include "client/src/time.hpp"

namespace weir::logins {

/// Checks `config` and its files, without using the network. Fails with `invalid_config`.
///
/// The callback is thread-safe and cheap while its token is fresh. All callbacks for equal configs share one token.
/// Without a usable token, a call waits for one request to the issuer, until that is `patience` old. It fails with
/// - `service_unavailable`, which is worth another try, in an outage or while a file is unusable;
/// - `sasl_authentication_failed` if the issuer refuses the client;
/// - `service_refused` if the endpoint has never answered as an issuer does;
/// - `tls_failed`, or `cancelled` on a stop.
Result<TokenCallback> oidc_token_source(const OidcConfig& config, const client::Logger& logger,
                                        client::Millis patience = client::Millis::max());

}  // namespace weir::logins
