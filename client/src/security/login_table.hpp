#pragma once

#include <weir/security_config.hpp>

#include "client/src/config/table.hpp"

namespace weir::client {

/// The keys of OIDC, Amazon MSK IAM and Kerberos. As in Java, they win over the options of `sasl.jaas.config`.
Table login_table(SaslConfig& sasl);

}  // namespace weir::client
