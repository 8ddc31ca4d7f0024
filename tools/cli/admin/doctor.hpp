#pragma once

#include <stop_token>

#include "tools/cli/admin/session.hpp"

namespace weir::cli {

/// Tries each bootstrap server and each address that they advertise, and prints what works, what does not and what to
/// change. Then it throws if anything is wrong.
void doctor(const AdminOptions& options, const std::stop_token& stop);

}  // namespace weir::cli
