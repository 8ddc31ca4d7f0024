#include "streams/src/topology/topology_layout.hpp"

#include <algorithm>

namespace weir::streams {

std::vector<std::string> input_topics(const SubtopologyLayout& subtopology) {
  std::vector<std::string> topics = subtopology.source_topics;
  for (const RepartitionTopic& topic : subtopology.repartition_sources) topics.push_back(topic.name);
  std::ranges::sort(topics);
  topics.erase(std::ranges::unique(topics).begin(), topics.end());
  return topics;
}

bool is_named_like(std::string_view topic, std::string_view application_id, std::string_view suffix) {
  return topic.size() > application_id.size() + 1 + suffix.size() && topic.starts_with(application_id) &&
         topic[application_id.size()] == '-' && topic.ends_with(suffix);
}

TaskLookup::TaskLookup(const TopologyLayout& layout) {
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (std::string& topic : input_topics(subtopology)) readers_.emplace(std::move(topic), subtopology.id);
    for (const auto& pattern : subtopology.source_patterns) pattern_readers_.emplace_back(pattern, subtopology.id);
  }
}

std::optional<TaskId> TaskLookup::task_of(const TopicPartition& partition) const {
  const auto reader = readers_.find(partition.topic);
  if (reader != readers_.end()) return TaskId{reader->second, partition.partition};
  for (const auto& [pattern, subtopology] : pattern_readers_) {
    if (pattern.matches(partition.topic)) return TaskId{subtopology, partition.partition};
  }
  return std::nullopt;
}

}  // namespace weir::streams
