#include "client/src/security/security.hpp"

#include <utility>

#include <absl/strings/ascii.h>

#include "client/src/security/mechanisms.hpp"
#include "client/src/security/protocols.hpp"

namespace weir::client {

Result<Security> Security::load(const ClientConfig& config, const Logger& logger) {
  Security security;
  const SslConfig& ssl = config.ssl;
  if (uses_tls(config.security_protocol)) {
    auto tls = TlsContext::load_for(config, logger);
    if (!tls) return tls.error();
    security.tls = std::move(*tls);
  } else if (!(ssl.truststore_location + ssl.truststore_certificates + ssl.keystore_location + ssl.key_location +
               ssl.keystore_key)
                  .empty()) {
    logger.warn("certificates are set, but connections are not encrypted: security.protocol is not SSL or SASL_SSL");
  }

  const SaslConfig& sasl = config.sasl;
  if (uses_sasl(config.security_protocol)) {
    auto factory = choose_mechanism(config, logger);
    if (!factory) return factory.error();
    security.sasl = {absl::AsciiStrToUpper(sasl.mechanism), std::move(*factory)};
  } else if (!sasl.mechanism.empty() || !sasl.username.empty() || sasl.token_callback) {
    logger.warn("a login is set, but not used: security.protocol is not SASL_SSL or SASL_PLAINTEXT");
  }
  return security;
}

}  // namespace weir::client
