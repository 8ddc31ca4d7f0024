#pragma once

#include <stop_token>
#include <string>

#include "logins/src/aws/credentials.hpp"

namespace weir::logins::aws {

/// Runs a profile's `credential_process` in a shell, for at most a minute. No error shows the command or what it wrote.
/// A command that fails is `service_unavailable`, since the cause may lie in a server behind it.
Result<Credentials> run_credential_process(const std::string& command, const std::stop_token& stop);

}  // namespace weir::logins::aws
