#pragma once

#include <set>
#include <span>
#include <string>

#include "streams/src/group/topic_admin.hpp"
#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

/// For an application without a record, whose changelogs can be told only by their names.
/// Fails with `invalid_topology` if a store would silently start empty half way through its input: the group has
/// committed offsets, a changelog is among the `missing` topics, and the application has one that `layout` lacks.
Result<void> check_changelogs(const std::string& application_id, const TopologyLayout& layout,
                              std::span<const NewTopic> missing, TopicAdmin& admin);

/// That refusal. Both sets name changelogs, and neither is empty.
Error store_seems_renamed(const std::string& application_id, const std::set<std::string>& missing,
                          const std::set<std::string>& unused);

/// Says what it means for an application when its group refuses a member's protocol. Other errors stay as they are.
Error explain_refusal(const Error& error, const std::string& application_id);

}  // namespace weir::streams
