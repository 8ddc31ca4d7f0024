#pragma once

#include <vector>

#include <weir/streams/detail/graph/graph.hpp>

namespace weir::streams {

/// Nodes that are linked by edges or shared stores, in the order in which they were added.
using NodeGroup = std::vector<const detail::NodeSpec*>;

/// In the order of their first nodes, so that a group's index is its number. The graph need not have been checked.
std::vector<NodeGroup> node_groups(const detail::Graph& graph);

/// Whether the node is the processor that writes a global store.
bool is_global(const detail::Graph& graph, const detail::NodeSpec& node);

}  // namespace weir::streams
