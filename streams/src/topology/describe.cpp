#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/streams/topology.hpp>

#include "streams/src/topology/java_order.hpp"
#include "streams/src/topology/node_groups.hpp"

namespace weir::streams {
namespace {

using detail::NodeKind;
using detail::NodeSpec;

std::string as_java_set(const std::vector<std::string>& names) {
  return fmt::format("[{}]", fmt::join(hash_set_order(names), ", "));
}

/// Java lists nodes by weight, which is the number of paths that start at a node, and then by name. It sorts each
/// node's neighbours while it is still adding up those weights, so this takes the same steps in the same order.
class GroupText {
 public:
  explicit GroupText(const NodeGroup& group) : nodes_(group.size()) {
    std::map<std::string, std::size_t> index_of;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < group.size(); ++i) {
      nodes_[i].spec = group[i];
      if (index_of.emplace(group[i]->name, i).second) names.push_back(group[i]->name);
    }
    for (const std::string& name : hash_set_order(std::move(names))) {
      const std::size_t child = index_of.at(name);
      for (const std::string& parent : group[child]->parents) {
        const auto found = index_of.find(parent);
        if (found != index_of.end() && found->second < child) link(found->second, child);
      }
    }
  }

  std::string text() const {
    std::vector<std::size_t> order(nodes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [this](std::size_t a, std::size_t b) { return comes_before(a, b); });
    std::string text;
    for (const std::size_t index : order) text += line_of(nodes_[index]);
    return text;
  }

 private:
  struct Described {
    const NodeSpec* spec = nullptr;
    std::size_t weight = 1;
    ShiftingTreeSet parents{};
    ShiftingTreeSet children{};
  };

  bool comes_before(std::size_t a, std::size_t b) const {
    if (nodes_[a].weight != nodes_[b].weight) return nodes_[a].weight > nodes_[b].weight;
    return nodes_[a].spec->name < nodes_[b].spec->name;
  }

  void link(std::size_t parent, std::size_t child) {
    const auto less = [this](std::size_t a, std::size_t b) { return comes_before(a, b); };
    nodes_[child].parents.insert(parent, less);
    nodes_[parent].children.insert(child, less);
    // Parents come before their children, so one pass backwards follows every path up.
    std::vector<std::size_t> gain(parent + 1);
    gain[parent] = nodes_[child].weight;
    for (std::size_t index = parent + 1; index-- > 0;) {
      if (gain[index] == 0) continue;
      nodes_[index].weight += gain[index];
      for (const std::size_t above : nodes_[index].parents.in_order()) gain[above] += gain[index];
    }
  }

  std::string arrow(std::string_view sign, const ShiftingTreeSet& neighbours) const {
    std::vector<std::string_view> names;
    for (const std::size_t index : neighbours.in_order()) names.emplace_back(nodes_[index].spec->name);
    if (names.empty()) names.emplace_back("none");
    return fmt::format("      {} {}\n", sign, fmt::join(names, ", "));
  }

  std::string line_of(const Described& node) const {
    const NodeSpec& spec = *node.spec;
    if (spec.kind == NodeKind::source) {
      return fmt::format("    Source: {} (topics: {})\n{}", spec.name,
                         spec.pattern.empty() ? as_java_set(spec.topics) : spec.pattern, arrow("-->", node.children));
    }
    if (spec.kind == NodeKind::sink) {
      return fmt::format("    Sink: {} ({})\n{}", spec.name,
                         spec.topics.empty() ? "extractor class: function" : "topic: " + spec.topics.front(),
                         arrow("<--", node.parents));
    }
    return fmt::format("    Processor: {} (stores: {})\n{}{}", spec.name, as_java_set(spec.stores),
                       arrow("-->", node.children), arrow("<--", node.parents));
  }

  std::vector<Described> nodes_;
};

}  // namespace

std::string Topology::describe() const {
  std::string text = "Topologies:\n ";
  int number = 0;
  for (const NodeGroup& group : node_groups(graph_)) {
    const bool global = is_global(graph_, *group.back());
    text +=
        fmt::format("  Sub-topology: {}{}\n{}{}", number++, global ? " for global store (will not generate tasks)" : "",
                    GroupText(group).text(), global ? "" : "\n");
  }
  return text;
}

}  // namespace weir::streams
