#include "streams/src/topology/node_groups.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace weir::streams {
namespace {

/// For each node, the index of the first node that it is linked to, however indirectly.
std::vector<std::size_t> first_linked_nodes(const std::vector<detail::NodeSpec>& nodes) {
  std::vector<std::size_t> first(nodes.size());
  std::iota(first.begin(), first.end(), 0);
  const auto link = [&](std::size_t a, std::size_t b) {
    const auto [kept, merged] = std::minmax({first[a], first[b]});
    if (kept != merged) std::ranges::replace(first, merged, kept);
  };
  std::map<std::string, std::size_t> by_name;
  std::map<std::string, std::size_t> by_store;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const auto& parent : nodes[i].parents) {
      if (const auto found = by_name.find(parent); found != by_name.end()) link(i, found->second);
    }
    for (const auto& store : nodes[i].stores) link(i, by_store.try_emplace(store, i).first->second);
    by_name[nodes[i].name] = i;
  }
  return first;
}

}  // namespace

std::vector<NodeGroup> node_groups(const detail::Graph& graph) {
  const auto first = first_linked_nodes(graph.nodes);
  std::vector<NodeGroup> groups;
  std::map<std::size_t, std::size_t> numbers;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const auto [number, is_new] = numbers.try_emplace(first[i], groups.size());
    if (is_new) groups.emplace_back();
    groups[number->second].push_back(&graph.nodes[i]);
  }
  return groups;
}

bool is_global(const detail::Graph& graph, const detail::NodeSpec& node) {
  return !node.stores.empty() && !node.parents.empty() && std::ranges::count(graph.global_processors, node.name) > 0;
}

}  // namespace weir::streams
