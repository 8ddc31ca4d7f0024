#include "streams/src/topology/plan.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "streams/src/topology/check.hpp"
#include "streams/src/topology/node_groups.hpp"
#include "streams/src/topology/time_flow.hpp"

namespace weir::streams {
namespace {

using detail::Graph;
using detail::NodeKind;
using detail::NodeSpec;
using detail::StoreSpec;
using Names = std::set<std::string>;

/// Adds the application id to internal topics, and takes the changelogs from global stores.
Graph completed(Graph graph, const std::string& application_id) {
  for (auto& store : graph.stores) store.serde_topic = {detail::changelog_name(application_id, store.name)};
  for (auto& node : graph.nodes) {
    if (node.repartition) node.topics.front().insert(0, application_id + "-");
    if (!is_global(graph, node)) continue;
    for (auto& store : graph.stores) store.logging = store.logging && store.name != node.stores.front();
  }
  return graph;
}

/// The sources that feed each of the graph's sets of joined nodes. Sets that share a source become one.
std::vector<std::vector<std::string>> copartitioned_sources(const Graph& graph, const NodeGroup& group) {
  std::map<std::string, Names> sources_of;
  for (const NodeSpec* node : group) {
    Names& sources = sources_of[node->name];
    if (node->kind == NodeKind::source) sources.insert(node->name);
    for (const auto& parent : node->parents) sources.merge(Names(sources_of[parent]));
  }
  std::vector<std::vector<std::string>> sets;
  for (const auto& joined : graph.copartitioned) {
    Names sources;
    for (const auto& node : joined) sources.merge(Names(sources_of[node]));
    const auto overlaps = [&](const std::vector<std::string>& set) {
      return std::ranges::any_of(set, [&](const std::string& source) { return sources.contains(source); });
    };
    for (const auto& set : sets) {
      if (overlaps(set)) sources.insert(set.begin(), set.end());
    }
    std::erase_if(sets, overlaps);
    if (!sources.empty()) sets.emplace_back(sources.begin(), sources.end());
  }
  return sets;
}

/// A processor's own store may have one key in every partition, so it counts only where a schema's id is at stake.
std::string key_input_of(const StoreSpec& store, const NodeGroup& group) {
  const std::type_info* type = store.key_codec.type;
  if (type == nullptr || !(store.holds_table || store.key_codec.takes_context)) return {};
  std::string input;
  for (const NodeSpec* node : group) {
    if (node->kind != NodeKind::source || node->key_codec.type == nullptr || *node->key_codec.type != *type) continue;
    if (node->repartition) return {};
    if (input.empty() && !node->topics.empty()) input = node->topics.front();
  }
  return input;
}

Subtopology make_subtopology(const Graph& graph, const NodeGroup& group, const std::string& application_id) {
  Subtopology subtopology{.copartitioned = copartitioned_sources(graph, group)};
  Names used;
  for (const NodeSpec* node : group) {
    std::vector<std::string>& stores = subtopology.nodes.emplace_back(*node).stores;
    stores.insert(stores.end(), node->indexes.begin(), node->indexes.end());
    for (const auto& name : stores) {
      if (!used.insert(name).second) continue;
      const StoreSpec& store = *std::ranges::find(graph.stores, name, &StoreSpec::name);
      subtopology.stores.push_back({store, changelog_of(store, application_id)});
      subtopology.stores.back().spec.key_input = key_input_of(store, group);
    }
  }
  return subtopology;
}

std::vector<std::string> topics_of(const Subtopology& subtopology, const std::vector<std::string>& sources) {
  std::vector<std::string> topics;
  for (const auto& node : subtopology.nodes) {
    if (std::ranges::count(sources, node.name) == 0) continue;
    topics.insert(topics.end(), node.topics.begin(), node.topics.end());
    if (!node.pattern.empty()) topics.push_back(node.pattern);
  }
  return topics;
}

}  // namespace

Result<Plan> make_plan(const Topology& topology, const std::string& application_id) {
  const Graph graph = completed(graph_of(topology), application_id);
  if (auto checked = check_graph(graph, application_id); !checked) return checked.error();

  Plan plan;
  for (const NodeGroup& group : node_groups(graph)) {
    Subtopology subtopology = make_subtopology(graph, group, application_id);
    if (is_global(graph, *group.back())) {
      StoreSpec& store = subtopology.stores.front().spec;
      store.key_input.clear();
      if (group.back()->copies_topic) store.serde_topic = {group.front()->topics.front(), true};
      plan.globals.push_back({static_cast<std::int32_t>(plan.subtopologies.size()), group.front()->topics.front(),
                              std::move(subtopology), group.back()->copies_topic});
      plan.subtopologies.emplace_back();
    } else {
      plan.subtopologies.push_back(std::move(subtopology));
    }
  }
  plan_time_flow(plan);
  return plan;
}

const Feed* Plan::find_feed(std::string_view topic) const {
  const auto found = std::ranges::find(feeds, topic, &Feed::topic);
  return found == feeds.end() ? nullptr : &*found;
}

std::vector<std::string> Plan::source_topics() const {
  std::vector<std::string> topics;
  for (const auto& subtopology : subtopologies) {
    for (const auto& node : subtopology.nodes) {
      if (node.kind == NodeKind::source) topics.insert(topics.end(), node.topics.begin(), node.topics.end());
    }
  }
  return topics;
}

TopologyLayout Plan::layout() const {
  TopologyLayout layout;
  for (std::int32_t id = 0; id < std::ssize(subtopologies); ++id) {
    const Subtopology& subtopology = subtopologies[id];
    if (subtopology.nodes.empty()) continue;
    SubtopologyLayout part{.id = id, .stateful = !subtopology.stores.empty()};
    for (const auto& node : subtopology.nodes) {
      if (node.repartition) {
        auto& topics = node.kind == NodeKind::source ? part.repartition_sources : part.repartition_sinks;
        topics.push_back({node.topics.front(), node.partitions});
      } else if (!node.pattern.empty()) {
        part.source_patterns.push_back(consumer::TopicPattern::compile(node.pattern).value());
      } else if (node.kind == NodeKind::source) {
        part.source_topics.insert(part.source_topics.end(), node.topics.begin(), node.topics.end());
      }
    }
    for (const auto& store : subtopology.stores) {
      if (store.changelog.empty()) continue;
      part.changelogs.push_back({store.changelog, store.spec.changelog_configs});
      if (store.spec.layout.kind != detail::StoreKind::key_value) {
        part.changelogs.back().retention = store.spec.layout.retention;
      }
    }
    for (const auto& sources : subtopology.copartitioned) {
      part.copartition_groups.push_back(topics_of(subtopology, sources));
    }
    layout.subtopologies.push_back(std::move(part));
  }
  return layout;
}

}  // namespace weir::streams
