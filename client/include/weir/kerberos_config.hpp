#pragma once

#include <string>

namespace weir {

/// For the mechanism GSSAPI, which needs `weir::logins`. Realms and their KDCs come from the system's krb5.conf, or
/// from the file that `KRB5_CONFIG` names.
struct KerberosConfig {
  /// The brokers' principals are "`service_name`/host".
  std::string service_name = "kafka";
  /// Empty takes the first of the keytab, or that of the ticket cache.
  std::string principal{};
  /// With a keytab, the client gets and renews its own tickets. Without one, it uses those that `kinit` has cached.
  std::string keytab{};
  /// Such as "FILE:/tmp/krb5cc_1000". Empty means the user's default.
  std::string ticket_cache{};

  bool operator==(const KerberosConfig&) const = default;
};

}  // namespace weir
