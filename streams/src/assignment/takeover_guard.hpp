#pragma once

#include <span>
#include <string>

#include "streams/src/assignment/topic_admin.hpp"
#include "streams/src/assignment/topology_layout.hpp"

namespace weir::streams {

/// Fails with `invalid_topology` if a store would silently start empty half way through its input: the group has
/// committed offsets, a changelog is among the `missing` topics, and the application has one that `layout` lacks.
Result<void> check_changelogs(const std::string& application_id, const TopologyLayout& layout,
                              std::span<const NewTopic> missing, TopicAdmin& admin);

/// Says what it means for an application when its group refuses a member's protocol. Other errors stay as they are.
Error explain_refusal(const Error& error, const std::string& application_id);

}  // namespace weir::streams
