#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <weir/result.hpp>
#include <weir/streams/topology.hpp>

#include "streams/src/assignment/topology_layout.hpp"

namespace weir::streams {

struct PlannedStore {
  detail::StoreSpec spec{};
  /// Empty if the store has none.
  std::string changelog{};
};

/// Nodes that are linked by edges or shared stores, and so run in one task.
struct Subtopology {
  /// In the order in which they were added, so parents come first.
  std::vector<detail::NodeSpec> nodes{};
  /// In the order of their first use, which is the order in which to flush their caches.
  std::vector<PlannedStore> stores{};
  /// Each names sources whose topics need equal partition counts. No source is in two.
  std::vector<std::vector<std::string>> copartitioned{};
};

/// A global store, with the source and the processor that fill it.
struct GlobalGroup {
  /// From the same sequence as the numbers of sub-topologies.
  std::int32_t id = 0;
  std::string topic{};
  /// Two nodes, and one store without a changelog.
  Subtopology subtopology{};
  /// Whether it is a global table, so that the topic's bytes may go into the store without passing the nodes.
  bool copies_topic = false;
};

/// A checked topology, cut at its topics. Topic names are complete: they include the application id.
struct Plan {
  /// A sub-topology's number is its index. The entry at the number of a global group is empty, and has no tasks.
  std::vector<Subtopology> subtopologies{};
  std::vector<GlobalGroup> globals{};

  /// These two leave out the global groups.
  std::vector<std::string> source_topics() const;
  TopologyLayout layout() const;
};

/// Fails with `invalid_topology`, naming the node or store at fault.
Result<Plan> make_plan(const Topology& topology, const std::string& application_id);

}  // namespace weir::streams
