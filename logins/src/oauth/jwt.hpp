#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <weir/oidc_config.hpp>
#include <weir/result.hpp>

#include "client/src/time.hpp"

namespace weir::logins {

bool has_assertion(const AssertionConfig& config);

/// Reads the assertion, or reads its key and template and signs a new one. Fails with `invalid_config`.
Result<std::string> make_assertion(const OidcConfig& config);

/// A count of seconds from a token or an issuer. Nothing if it is no number; an absurd one is cut down.
std::optional<client::Millis> parse_seconds(const std::string& number);

/// How far the claim exp is from now. Nothing unless the token is a JWT that has one. The signature is not checked.
std::optional<client::Millis> time_left(std::string_view token);

/// The claims that a broker checks, for a message. None of them is a secret.
std::string describe_claims(std::string_view token);

}  // namespace weir::logins
