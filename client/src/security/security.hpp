#pragma once

#include <chrono>
#include <optional>
#include <string>

#include <weir/client_config.hpp>

#include "client/src/logger.hpp"
#include "client/src/security/tls_context.hpp"

namespace weir::client {

/// How long credentials that have worked may fail before the failure is fatal. A renewal reaches brokers, KDCs and
/// clients at different times, and Kubernetes alone takes over a minute to update a mounted secret.
inline constexpr std::chrono::minutes renewal_grace{5};

struct Sasl {
  std::string name;
  SaslMechanismFactory factory;
};

/// How a client secures its connections. Each part is empty if `security.protocol` does not ask for it.
struct Security {
  std::optional<TlsContext> tls{};
  std::optional<Sasl> sasl{};

  /// Reads the files and checks the credentials of a valid config. It warns of those that the protocol leaves unused.
  static Result<Security> load(const ClientConfig& config, const Logger& logger);
};

}  // namespace weir::client
