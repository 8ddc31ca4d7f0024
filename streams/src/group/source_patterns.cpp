#include "streams/src/group/source_patterns.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "streams/src/group/stored/application_record.hpp"

namespace weir::streams {
namespace {

/// Those of `topics` that are not the application's own, nor left over from an earlier version of it, nor any
/// application's record.
std::vector<std::string> external_topics(const TopologyLayout& layout, const PartitionCounts& topics,
                                         const std::string& application_id) {
  std::set<std::string> internal;
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const RepartitionTopic& topic : subtopology.repartition_sources) internal.insert(topic.name);
    for (const ChangelogTopic& topic : subtopology.changelogs) internal.insert(topic.name);
  }
  std::vector<std::string> external;
  for (const auto& [topic, partitions] : topics) {
    if (partitions < 1 || internal.contains(topic) || is_named_like(topic, application_id, "-changelog") ||
        is_named_like(topic, application_id, "-repartition") || topic.ends_with(record_topic_suffix)) {
      continue;
    }
    external.push_back(topic);
  }
  return external;
}

Result<void> look_up_size(const std::string& topic, std::optional<std::int32_t>& size, TopicAdmin& admin) {
  if (size) return {};
  const auto count = admin.partition_count(topic);
  if (!count) return count.error().with_context(fmt::format("cannot look up the internal topic {}", topic));
  size = *count;
  return {};
}

}  // namespace

bool has_patterns(const TopologyLayout& layout) {
  return std::ranges::any_of(layout.subtopologies, [](const auto& part) { return !part.source_patterns.empty(); });
}

std::string subscription_pattern(const TopologyLayout& layout) {
  if (!has_patterns(layout)) return {};
  std::vector<std::string> choices;
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const auto& pattern : subtopology.source_patterns) choices.push_back(fmt::format("(?:{})", pattern.text()));
    // The dot is the only special character that a topic's name can have.
    for (const auto& topic : input_topics(subtopology)) choices.push_back(absl::StrReplaceAll(topic, {{".", "\\."}}));
  }
  return fmt::format("{}", fmt::join(choices, "|"));
}

Result<TopologyLayout> resolve_patterns(TopologyLayout layout, const PartitionCounts& topics,
                                        const std::string& application_id) {
  const std::vector<std::string> candidates = external_topics(layout, topics, application_id);
  std::map<std::string, std::string> readers;
  for (const SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const std::string& topic : subtopology.source_topics) readers[topic] = "by its name";
  }
  for (SubtopologyLayout& subtopology : layout.subtopologies) {
    for (const consumer::TopicPattern& pattern : subtopology.source_patterns) {
      const std::string how = fmt::format("by the pattern '{}'", pattern.text());
      std::vector<std::string> matches;
      for (const std::string& topic : candidates) {
        if (!pattern.matches(topic)) continue;
        if (const auto [other, is_first] = readers.emplace(topic, how); !is_first) {
          const auto cause =
              fmt::format("two sources read the topic {}: one {}, and one {}", topic, other->second, how);
          return Error(ErrorCode::invalid_topology, cause).with_topic(topic);
        }
        matches.push_back(topic);
      }
      subtopology.source_topics.insert(subtopology.source_topics.end(), matches.begin(), matches.end());
      for (std::vector<std::string>& group : subtopology.copartition_groups) {
        if (std::erase(group, pattern.text()) > 0) group.insert(group.end(), matches.begin(), matches.end());
      }
    }
  }
  return layout;
}

Result<void> keep_internal_topic_sizes(TopologyLayout& layout, TopicAdmin& admin) {
  for (SubtopologyLayout& subtopology : layout.subtopologies) {
    for (RepartitionTopic& topic : subtopology.repartition_sources) {
      if (auto found = look_up_size(topic.name, topic.partitions, admin); !found) return found;
    }
    if (subtopology.source_patterns.empty()) continue;
    for (ChangelogTopic& topic : subtopology.changelogs) {
      if (auto found = look_up_size(topic.name, topic.min_partitions, admin); !found) return found;
    }
  }
  return {};
}

}  // namespace weir::streams
