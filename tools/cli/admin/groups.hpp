#pragma once

#include <string>
#include <vector>

#include "tools/cli/admin/group_reset.hpp"
#include "tools/cli/admin/session.hpp"

namespace weir::cli {

void list_groups(Session& session);
void describe_group(Session& session, const std::string& group);
/// No `topics` means all on which the group has committed.
void reset_group(Session& session, const std::string& group, const std::vector<std::string>& topics,
                 const ResetTarget& target);

}  // namespace weir::cli
