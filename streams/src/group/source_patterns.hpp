#pragma once

#include <string>

#include "streams/src/group/topic_admin.hpp"
#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

bool has_patterns(const TopologyLayout& layout);

/// One regular expression for all that the layout reads, or empty if it has no pattern. It may match more, such as
/// changelogs: it is the leader that decides what is read.
std::string subscription_pattern(const TopologyLayout& layout);

/// Adds those of `topics` that a pattern matches to its sub-topology's sources and copartition groups. The
/// application's internal topics never match. Fails with `invalid_topology` if two sources read one topic.
Result<TopologyLayout> resolve_patterns(TopologyLayout layout, const PartitionCounts& topics,
                                        const std::string& application_id);

/// Matches come and go, but internal topics cannot follow them. So this gives each repartition topic that exists its
/// present size, and lets the changelogs of a pattern's tasks be larger than they need.
Result<void> keep_internal_topic_sizes(TopologyLayout& layout, TopicAdmin& admin);

}  // namespace weir::streams
