#include "streams/src/group/topic_admin.hpp"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

namespace weir::streams {

Result<std::optional<std::int32_t>> ClusterTopicAdmin::partition_count(const std::string& topic) {
  if (remembered_.contains(topic)) return remembered_.at(topic);
  const auto description = admin_.describe_topic(topic, stop_);
  if (description) return static_cast<std::int32_t>(description->partitions.size());
  if (description.error().code() == ErrorCode::unknown_topic_or_partition) return std::nullopt;
  return description.error();
}

Result<void> ClusterTopicAdmin::create(const NewTopic& topic) { return admin_.create_topic(topic, stop_); }

Result<OffsetRanges> ClusterTopicAdmin::offset_ranges(const std::vector<TopicPartition>& partitions) {
  // The whole group waits for this, and can do without it.
  const Wait wait{std::chrono::seconds{10}, stop_};
  const auto beginnings = admin_.beginning_offsets(partitions, wait);
  if (!beginnings) return beginnings.error();
  const auto ends = admin_.end_offsets(partitions, wait);
  if (!ends) return ends.error();
  OffsetRanges ranges;
  for (const TopicPartition& partition : partitions) {
    if (!beginnings->contains(partition) || !ends->contains(partition)) {
      return Error(ErrorCode::malformed_response, fmt::format("there is no offset for {}", to_string(partition)));
    }
    const std::int64_t end = ends->at(partition);
    ranges[partition] = {std::min(beginnings->at(partition), end), end};
  }
  return ranges;
}

Result<PartitionCounts> ClusterTopicAdmin::all_topics() {
  const auto topics = admin_.list_topics(stop_);
  if (!topics) return topics.error();
  PartitionCounts counts;
  for (const TopicDescription& topic : *topics) counts[topic.name] = static_cast<std::int32_t>(topic.partitions.size());
  return counts;
}

Result<std::set<std::string>> ClusterTopicAdmin::group_ids() {
  const auto groups = admin_.list_groups(stop_);
  if (!groups) return groups.error();
  std::set<std::string> ids;
  for (const GroupListing& group : *groups) ids.insert(group.group_id);
  return ids;
}

Result<std::set<std::string>> ClusterTopicAdmin::committed_topics(const std::string& group_id) {
  const auto offsets = admin_.list_group_offsets(group_id, stop_);
  if (!offsets) return offsets.error();
  std::set<std::string> topics;
  for (const auto& [partition, offset] : *offsets) topics.insert(partition.topic);
  return topics;
}

Result<TopicDescriptions> ClusterTopicAdmin::describe(const std::set<std::string>& topics,
                                                      std::set<std::string> optional) {
  optional.insert(topics.begin(), topics.end());
  auto answers = admin_.describe_topics({optional.begin(), optional.end()}, stop_);
  if (!answers) return answers.error();
  TopicDescriptions existing;
  for (auto& [topic, answer] : *answers) {
    if (answer) {
      existing.emplace(topic, std::move(*answer));
    } else if (topics.contains(topic) && answer.error().code() != ErrorCode::unknown_topic_or_partition) {
      return answer.error().with_context("cannot look up the topic " + topic);
    }
  }
  return existing;
}

void ClusterTopicAdmin::remember(const TopicDescriptions& topics) {
  remembered_.clear();
  for (const auto& [name, topic] : topics) remembered_[name] = static_cast<std::int32_t>(topic.partitions.size());
}

}  // namespace weir::streams
