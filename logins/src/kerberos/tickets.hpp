#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include <weir/kerberos_config.hpp>

#include "client/src/logger.hpp"
#include "logins/src/kerberos/krb5.hpp"

namespace weir::logins::kerberos {

/// A ticket for each broker, renewed after four fifths of its life. Thread-safe.
///
/// A call into libkrb5 cannot be stopped, so only a thread of its own talks to KDCs, from the first `get` on. Nobody
/// waits for that thread beyond `patience`, and the destructor does not wait for a KDC at all.
class Tickets {
 public:
  Tickets(KerberosConfig config, client::Millis patience, client::Logger logger);
  Tickets(const Tickets&) = delete;
  Tickets& operator=(const Tickets&) = delete;
  ~Tickets();

  /// Returns at once while there is a valid ticket. An error has `Recovery::retry` for an outage, and during
  /// `renewal_grace` for credentials that have worked before.
  Result<SharedTicket> get(const std::string& host, const std::stop_token& stop);

  /// Has the host's ticket replaced soon, since its broker may have a new key. It does not block.
  void doubt(const std::string& host);

 private:
  class Keeper;

  std::shared_ptr<Keeper> keeper_;
};

}  // namespace weir::logins::kerberos
