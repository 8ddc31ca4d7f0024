#pragma once

#include <string>
#include <vector>

#include "tools/cli/admin/group_reset.hpp"
#include "tools/cli/admin/session.hpp"

namespace weir::cli {

struct StreamsResetOptions {
  /// None means those in its record, and all on which it has committed but for internal ones.
  std::vector<std::string> input_topics{};
  /// If there are any, exactly these are deleted.
  std::vector<std::string> internal_topics{};
  ResetTarget target{.offset = "beginning"};
};

/// Has a stopped Streams application, Weir's or Java's, start afresh.
void reset_application(Session& session, const std::string& application, const StreamsResetOptions& options);

}  // namespace weir::cli
