#pragma once

#include <optional>
#include <stop_token>

#include "tools/cli/admin/session.hpp"

namespace weir::cli {

/// Tries each bootstrap server and each address that they advertise, and the registry if there is one, and prints what
/// works, what does not and what to change. Then it throws if anything is wrong. `bad_file` is why one of `-F` is
/// unread.
void doctor(const AdminOptions& options, const std::optional<Error>& bad_file, const std::stop_token& stop);

}  // namespace weir::cli
