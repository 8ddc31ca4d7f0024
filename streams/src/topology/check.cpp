#include "streams/src/topology/check.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "consumer/src/topic_pattern.hpp"
#include "protocol/src/topic_name.hpp"
#include "streams/src/topology/node_groups.hpp"

namespace weir::streams {
namespace {

using detail::Graph;
using detail::NodeKind;
using detail::NodeSpec;
using detail::StoreSpec;

template <class... Args>
Error invalid(fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorCode::invalid_topology, fmt::format(format, std::forward<Args>(args)...)};
}

Result<void> check_topic_name(const std::string& topic) {
  return protocol::check_topic_name(topic, ErrorCode::invalid_topology);
}

/// Whether two patterns overlap shows only once there is a topic that both match.
Result<void> check_pattern(const NodeSpec& source, const Graph& graph) {
  const auto pattern = consumer::TopicPattern::compile(source.pattern);
  if (!pattern) return invalid("the source '{}' cannot subscribe: {}", source.name, pattern.error().cause());
  for (const NodeSpec& other : graph.nodes) {
    if (other.kind != NodeKind::source || other.repartition) continue;
    for (const auto& topic : other.topics) {
      if (!pattern->matches(topic)) continue;
      return invalid("the topic '{}' is read twice: by '{}', and by the pattern '{}'", topic, other.name,
                     source.pattern);
    }
  }
  return {};
}

Result<void> check_times(const StoreSpec& store) {
  const std::int64_t retention = store.layout.retention;
  if (store.layout.kind == detail::StoreKind::key_value) {
    if (retention == 0) return {};
    return invalid("the store '{}' has a retention, which only window and session stores can have", store.name);
  }
  if (retention < 0) return invalid("the store '{}' needs a retention that is not negative", store.name);
  if (store.window_size < 0) return invalid("the store '{}' has a negative window size", store.name);
  if (retention < store.window_size) {
    return invalid("the store '{}' has a retention of {} ms, less than its window size of {} ms", store.name, retention,
                   store.window_size);
  }
  return {};
}

/// Checks a graph's stores, and then its nodes in order.
class Checker {
 public:
  explicit Checker(const Graph& graph) {
    for (const NodeSpec& node : graph.nodes) {
      if (is_global(graph, node)) global_writers_[node.stores.front()] = node.name;
    }
  }

  Result<void> add(const StoreSpec& store, const std::string& changelog) {
    if (store.name.empty()) return invalid("a store has no name");
    if (!stores_.insert(store.name).second) return invalid("two stores are named '{}'", store.name);
    if (auto checked = check_times(store); !checked) return checked;
    return changelog.empty() ? Result<void>() : check_topic_name(changelog);
  }

  Result<void> add(const NodeSpec& node) {
    if (node.name.empty()) return invalid("a node has no name");
    if (auto checked = check_parents(node); !checked) return checked;
    if (!nodes_.emplace(node.name, &node).second) return invalid("two nodes are named '{}'", node.name);
    for (const auto& store : node.stores) {
      if (!stores_.contains(store)) return invalid("'{}' uses the store '{}', which was not added", node.name, store);
      if (const auto writer = global_writers_.find(store);
          writer != global_writers_.end() && writer->second != node.name) {
        return invalid("'{}' lists the global store '{}', which any processor may read without that", node.name, store);
      }
    }
    if (node.lacks_serde) {
      return invalid(
          "'{}' has no serde for its keys or values: specialise weir::streams::Serde<T>, or pass one in the "
          "options",
          node.name);
    }
    return check_topics(node);
  }

 private:
  Result<void> check_parents(const NodeSpec& node) const {
    if (node.kind != NodeKind::source && node.parents.empty()) return invalid("'{}' has no parent", node.name);
    for (const auto& name : node.parents) {
      const auto parent = nodes_.find(name);
      if (parent == nodes_.end()) return invalid("the parent '{}' of '{}' was not added before it", name, node.name);
      if (parent->second->output == nullptr || *parent->second->output != *node.input) {
        return invalid("'{}' does not give the types of records that its child '{}' takes", name, node.name);
      }
      if (std::ranges::any_of(global_writers_,
                              [&](const auto& writer) { return feeds_global(name, writer.second, node); })) {
        return invalid("'{}' has the parent '{}', which belongs to a global store", node.name, name);
      }
      if (std::ranges::count(node.parents, name) > 1) return invalid("'{}' has the parent '{}' twice", node.name, name);
    }
    return {};
  }

  /// Whether `parent` is the global processor `writer`, or its source and `child` is not that processor.
  bool feeds_global(const std::string& parent, const std::string& writer, const NodeSpec& child) const {
    const auto found = nodes_.find(writer);
    return child.name != writer && found != nodes_.end() &&
           (parent == writer || parent == found->second->parents.front());
  }

  Result<void> check_topics(const NodeSpec& node) {
    if (node.kind == NodeKind::source && node.topics.empty() && node.pattern.empty()) {
      return invalid("the source '{}' has no topic", node.name);
    }
    if (node.partitions && *node.partitions < 1) return invalid("'{}' needs at least one partition", node.name);
    for (const auto& topic : node.topics) {
      if (auto checked = check_topic_name(topic); !checked) return checked;
      if (node.kind == NodeKind::source && !source_topics_.insert(topic).second) {
        if (node.repartition) return invalid("two repartitions use the topic '{}'; give each its own name", topic);
        return invalid("the topic '{}' is read twice; read it once and give that source several children", topic);
      }
    }
    return {};
  }

  std::map<std::string, const NodeSpec*> nodes_;
  std::set<std::string> stores_;
  std::set<std::string> source_topics_;
  /// By store.
  std::map<std::string, std::string> global_writers_;
};

}  // namespace

std::string changelog_of(const StoreSpec& store, const std::string& application_id) {
  return store.logging ? detail::changelog_name(application_id, store.name) : "";
}

Result<void> check_graph(const Graph& graph, const std::string& application_id) {
  if (!graph.fault.empty()) return invalid("{}", graph.fault);
  if (graph.nodes.empty()) return invalid("the topology has no source");
  Checker checker(graph);
  for (const auto& store : graph.stores) {
    if (auto checked = checker.add(store, changelog_of(store, application_id)); !checked) return checked;
  }
  for (const auto& node : graph.nodes) {
    if (auto checked = checker.add(node); !checked) return checked;
    if (node.pattern.empty()) continue;
    if (auto checked = check_pattern(node, graph); !checked) return checked;
  }
  return {};
}

}  // namespace weir::streams
