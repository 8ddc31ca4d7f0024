#pragma once

#include <functional>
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

/// A mechanism that knows more about a broker's refusal than the broker says.
class ExplainingMechanism : public SaslMechanism {
 public:
  /// The broker's words, with what there is to add.
  virtual std::string explain_refusal(const std::string& words) const = 0;
};

/// Says what may be said of a token that a broker has refused.
using TokenDescriber = std::function<std::string(std::string_view token)>;

std::unique_ptr<SaslMechanism> make_oauthbearer(TokenCallback callback, TokenDescriber describe = {});

/// The mechanism that `client` names. Fails with `invalid_config` if there is none, or it lacks its credentials.
Result<SaslMechanismFactory> choose_mechanism(const ClientConfig& client, const Logger& logger);

}  // namespace weir::client
