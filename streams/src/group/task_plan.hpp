#pragma once

#include <vector>

#include <weir/admin.hpp>
#include <weir/partition_assignor.hpp>
#include <weir/task_assignor.hpp>

#include "streams/src/topology/topology_layout.hpp"

namespace weir::streams {

/// What a topology comes to, once the sizes of its source topics are known.
struct TaskPlan {
  /// In order of id.
  std::vector<TaskInfo> tasks{};
  /// Repartition topics and changelogs, with their configs and the broker's replication factor.
  std::vector<NewTopic> internal_topics{};
};

/// `sources` has the user's topics that exist. Fails with `missing_source_topic`, or with `invalid_topology` if
/// joined topics cannot have equal partition counts. `overrides` replace Streams' configs, but not a changelog's own,
/// nor a windowed changelog's policy and retention.
Result<TaskPlan> plan_tasks(const TopologyLayout& layout, const PartitionCounts& sources,
                            const TopicConfigs& overrides = {});

}  // namespace weir::streams
