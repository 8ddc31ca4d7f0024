#pragma once

#include <string>

#include "tools/cli/admin/session.hpp"

namespace weir::cli {

/// Defined only where the build has weir::streams.
void describe_application(Session& session, const std::string& application);

}  // namespace weir::cli
