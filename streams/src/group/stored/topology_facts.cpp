#include "streams/src/group/stored/topology_facts.hpp"

#include <algorithm>

#include "streams/src/topology/plan.hpp"

namespace weir::streams {
namespace {

void add_feeds(const TopologyLayout& layout, const SubtopologyLayout& reader, std::set<std::int32_t>& seen,
               std::set<std::string>& feeds) {
  if (!seen.insert(reader.id).second) return;
  feeds.insert(reader.source_topics.begin(), reader.source_topics.end());
  for (const RepartitionTopic& topic : reader.repartition_sources) {
    for (const SubtopologyLayout& writer : layout.subtopologies) {
      if (std::ranges::count(writer.repartition_sinks, topic.name, &RepartitionTopic::name) > 0) {
        add_feeds(layout, writer, seen, feeds);
      }
    }
  }
}

void add_endpoint(const detail::NodeSpec& node, TopologyFacts& facts) {
  if (node.repartition) {
    RepartitionFacts& topic = facts.repartitions[node.topics.front()];
    topic.has_partitioner |= node.has_partitioner;
    topic.returns_to_sender |= node.returns_to_sender;
    if (node.kind == detail::NodeKind::source) topic.key_codec = node.key_codec;
  } else if (node.kind == detail::NodeKind::source) {
    facts.sources.insert(node.topics.begin(), node.topics.end());
    for (const std::string& topic : node.topics) {
      if (node.key_codec.takes_context) facts.input_codecs[topic] = node.key_codec;
    }
  } else if (node.kind == detail::NodeKind::sink) {
    facts.sinks.insert(node.topics.begin(), node.topics.end());
    facts.computes_sinks |= node.topics.empty();
  }
}

void find_origin(const Subtopology& subtopology, StoreFacts& store) {
  if (std::ranges::count(subtopology.nodes, detail::NodeKind::source, &detail::NodeSpec::kind) != 1) return;
  const auto source = std::ranges::find(subtopology.nodes, detail::NodeKind::source, &detail::NodeSpec::kind);
  const std::type_info* type = source->key_codec.type;
  if (source->topics.size() != 1 || type == nullptr || store.key_codec.type == nullptr) return;
  // Only a serde that reads any bytes needs this check. One with a context would write to the input's subject for it.
  if (*type != *store.key_codec.type || source->key_codec.takes_context) return;
  store.origin = source->topics.front();
  store.origin_codec = source->key_codec;
}

}  // namespace

TopologyFacts facts_of(const Plan& plan) {
  TopologyFacts facts{.layout = plan.layout()};
  for (const SubtopologyLayout& part : facts.layout.subtopologies) {
    const Subtopology& subtopology = plan.subtopologies[part.id];
    for (const detail::NodeSpec& node : subtopology.nodes) add_endpoint(node, facts);
    std::set<std::int32_t> seen;
    std::set<std::string> feeds;
    add_feeds(facts.layout, part, seen, feeds);
    for (const PlannedStore& store : subtopology.stores) {
      if (store.changelog.empty()) continue;
      const detail::StoreSpec& spec = store.spec;
      facts.stores[store.changelog] = {spec.name, part.id,       spec.layout.kind, spec.changelog_configs,
                                       feeds,     spec.key_codec};
      if (spec.holds_table) find_origin(subtopology, facts.stores[store.changelog]);
    }
  }
  return facts;
}

}  // namespace weir::streams
