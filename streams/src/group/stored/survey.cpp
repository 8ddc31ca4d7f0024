#include "streams/src/group/stored/survey.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace weir::streams {

bool Survey::is_lost(const std::string& topic) const {
  const RecordedTopic* recorded = recalled(topic);
  return recorded != nullptr && (!topics.contains(topic) || ids_differ(recorded->id, id_text(topics.at(topic).id)));
}

bool Survey::is_rewound() const {
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const std::string& topic : subtopology.source_topics) {
      // Its beginning is no way back to what the stores were made from.
      if (is_lost(topic)) return false;
      for (const TopicPartition& partition : partitions_of(topic)) {
        const auto place = committed.find(partition);
        if (place == committed.end() || !place->second.metadata.empty() || !ranges.contains(partition)) return false;
        if (place->second.offset != ranges.at(partition).beginning) return false;
      }
    }
  }
  // A pattern that has no matches now may have had some.
  return std::ranges::any_of(layout.subtopologies, [](const auto& each) { return !each.source_topics.empty(); });
}

std::vector<TopicPartition> Survey::partitions_of(const std::string& topic) const {
  std::vector<TopicPartition> partitions;
  if (!topics.contains(topic)) return partitions;
  for (const PartitionDescription& each : topics.at(topic).partitions) partitions.push_back({topic, each.partition});
  return partitions;
}

OffsetRanges Survey::require_ranges(const std::vector<TopicPartition>& partitions) {
  OffsetRanges found;
  std::vector<TopicPartition> unknown;
  for (const TopicPartition& partition : partitions) {
    if (ranges.contains(partition)) {
      found[partition] = ranges.at(partition);
    } else {
      unknown.push_back(partition);
    }
  }
  if (!unknown.empty()) found.merge(context.topics.offset_ranges(unknown).value());
  return found;
}

RecordedTopic& Survey::enter(const std::string& topic, TopicRole role) {
  const auto [entry, is_new] = next.topics.try_emplace(topic);
  RecordedTopic& recorded = entry->second;
  if (!is_new) return recorded;
  if (recalled(topic) != nullptr && !is_lost(topic)) recorded = *recalled(topic);
  recorded.role = role;
  recorded.is_retired = false;
  recorded.is_trusted |= is_accepted(topic);
  return recorded;
}

std::string Survey::accept_command(const std::string& topic) const {
  return fmt::format("`weir streams accept {} {} --execute`", application_id(), topic);
}

}  // namespace weir::streams
