#pragma once

#include <string>
#include <vector>

#include <weir/task_assignor.hpp>

#include "streams/src/group/classic/metadata.hpp"
#include "streams/src/ports/group_participant.hpp"

namespace weir::streams {

/// An instance's `application.server`, and its tasks in any order.
struct Host {
  std::string endpoint{};
  std::vector<AssignedTask> tasks{};
};

/// The directory for each of `hosts`. `tasks` is in order of id.
std::vector<DirectoryEntry> pack_directories(const std::vector<TaskInfo>& tasks, const std::vector<Host>& hosts);

Result<HostDirectory> unpack_directory(const DirectoryEntry& entry,
                                       const protocol::ParseLimit& limit = protocol::member_limit());

}  // namespace weir::streams
