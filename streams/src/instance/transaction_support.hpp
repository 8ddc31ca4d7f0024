#pragma once

#include <optional>
#include <string>

#include <weir/error.hpp>
#include <weir/wait.hpp>

#include "client/src/time.hpp"

// Telling a cluster or login that cannot do transactions from one that is only slow to start them.

namespace weir {
class Admin;
}  // namespace weir

namespace weir::streams {

/// For a producer that has `waited` in vain for its transactions: what is wrong with the brokers' transaction log, if
/// waiting will not cure it. An outage is no such thing.
std::optional<Error> inspect_transaction_log(Admin& admin, client::Millis waited, const Wait& wait);

/// Adds the ways to go on to the reason why transactions cannot start.
Error explain_lack_of_transactions(const Error& cause, const std::string& application_id);

}  // namespace weir::streams
