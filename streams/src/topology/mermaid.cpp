#include <map>
#include <utility>

#include <fmt/core.h>

#include <weir/streams/topology.hpp>

#include "streams/src/topology/node_groups.hpp"

namespace weir::streams {
namespace {

using detail::NodeKind;
using detail::NodeSpec;

/// Mermaid gives meaning to many characters even in quotes, and reads `#<code>;` as the character with that code.
std::string label(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) {
    const bool special =
        static_cast<unsigned char>(c) < 0x20 || std::string_view("\"#&<>`*\\").find(c) != std::string_view::npos;
    text += special ? fmt::format("#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return text + "\"";
}

class Flowchart {
 public:
  void add(const NodeGroup& group, const std::string& title) {
    groups_ += fmt::format("  subgraph g{} [{}]\n", group_count_++, label(title));
    for (const NodeSpec* node : group) add(*node);
    groups_ += "  end\n";
  }

  std::string text() const { return "flowchart TD\n" + topics_ + groups_ + edges_; }

 private:
  /// Boxes are numbered, because a topic, a store and a node may have the same name.
  std::string box(char kind, const std::string& name) {
    const auto [found, is_new] = ids_.try_emplace({kind, name}, fmt::format("{}{}", kind, ids_.size()));
    const std::string& id = found->second;
    if (is_new && kind == 't') topics_ += fmt::format("  {}[[{}]]\n", id, label(name));
    if (is_new && kind == 's') groups_ += fmt::format("    {}[({})]\n", id, label(name));
    if (is_new && kind == 'n') groups_ += fmt::format("    {}({})\n", id, label(name));
    return id;
  }

  void edge(const std::string& from, std::string_view arrow, const std::string& to) {
    edges_ += fmt::format("  {} {} {}\n", from, arrow, to);
  }

  void add(const NodeSpec& node) {
    const std::string id = box('n', node.name);
    for (const auto& parent : node.parents) edge(box('n', parent), "-->", id);
    for (const auto& store : node.stores) edge(id, "-.-", box('s', store));
    if (!node.pattern.empty()) edge(box('t', node.pattern), "-->", id);
    for (const auto& topic : node.topics) {
      if (node.kind == NodeKind::source) {
        edge(box('t', topic), "-->", id);
      } else {
        edge(id, "-->", box('t', topic));
      }
    }
  }

  std::map<std::pair<char, std::string>, std::string> ids_;
  int group_count_ = 0;
  std::string topics_;
  std::string groups_;
  std::string edges_;
};

}  // namespace

std::string Topology::to_mermaid() const {
  Flowchart chart;
  int number = 0;
  for (const NodeGroup& group : node_groups(graph_)) {
    chart.add(group,
              fmt::format("{} {}", is_global(graph_, *group.back()) ? "Global store" : "Sub-topology", number++));
  }
  return chart.text();
}

}  // namespace weir::streams
