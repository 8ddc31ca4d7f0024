#pragma once

#include <string>

#include <weir/kerberos_config.hpp>

#include "logins/src/kerberos/krb5.hpp"

// Each call reads krb5.conf and the keytab or ticket cache afresh, and writes to neither. Those that ask a KDC may
// block for half a minute, and cannot be stopped. An outage is `service_unavailable`.

namespace weir::logins::kerberos {

/// Whether the keytab has a key, or the ticket cache a valid ticket. It asks no KDC.
Result<void> check_credentials(const KerberosConfig& config);

/// A ticket-granting ticket: a new one for a keytab, or else the better of the ticket cache's and `held`, renewed if
/// that is due and allowed. `held` may be null.
Result<SharedTicket> get_granting_ticket(const KerberosConfig& config, const SharedTicket& held);

/// A ticket for "`config.service_name`/`host`".
Result<SharedTicket> get_service_ticket(const KerberosConfig& config, const Ticket& granting, const std::string& host);

}  // namespace weir::logins::kerberos
