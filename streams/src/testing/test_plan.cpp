#include "streams/src/testing/test_plan.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace weir::streams {

void check_partition_counts(std::int32_t partitions, const std::map<std::string, std::int32_t>& topics) {
  if (partitions < 1) misuse("topics cannot have {} partitions", partitions);
  for (const auto& [topic, count] : topics) {
    if (count < 1) misuse("the topic '{}' cannot have {} partitions", topic, count);
  }
}

Plan plan_for_test(const Topology& topology, const std::string& application_id,
                   const std::map<std::string, std::int32_t>& topics) {
  Plan plan = make_plan(topology, application_id).value();
  const auto named = plan.source_topics();
  std::set<std::string> taken(named.begin(), named.end());
  for (auto& subtopology : plan.subtopologies) {
    for (auto& node : subtopology.nodes) {
      if (node.pattern.empty()) continue;
      const auto pattern = consumer::TopicPattern::compile(node.pattern).value();
      for (const auto& [topic, count] : topics) {
        if (pattern.matches(topic) && taken.insert(topic).second) node.topics.push_back(topic);
      }
      if (node.topics.empty()) misuse("no topic in the option `topics` matches the pattern '{}'", node.pattern);
      node.pattern.clear();
    }
  }
  return plan;
}

std::set<std::string> topics_read_by(const Plan& plan) {
  const auto sources = plan.source_topics();
  std::set<std::string> topics(sources.begin(), sources.end());
  for (const GlobalGroup& group : plan.globals) topics.insert(group.topic);
  return topics;
}

bool is_global_topic(const Plan& plan, const std::string& topic) {
  return std::ranges::count(plan.globals, topic, &GlobalGroup::topic) > 0;
}

void check_is_input(const std::set<std::string>& inputs, std::string_view topic) {
  if (inputs.contains(std::string(topic))) return;
  misuse("the topology does not read the topic '{}'; it reads {}", topic, fmt::join(inputs, ", "));
}

void check_is_output(const Plan& plan, const std::string& dead_letters, const std::string& topic) {
  const auto is_its_sink = [&](const detail::NodeSpec& node) {
    return node.kind == detail::NodeKind::sink && (node.topics.empty() || node.topics.front() == topic);
  };
  const auto writes_it = [&](const Subtopology& part) {
    return std::ranges::any_of(part.nodes, is_its_sink) ||
           std::ranges::count(part.stores, topic, &PlannedStore::changelog) > 0;
  };
  if (topic == dead_letters || std::ranges::any_of(plan.subtopologies, writes_it)) return;
  misuse("the topology does not write the topic '{}'", topic);
}

}  // namespace weir::streams
