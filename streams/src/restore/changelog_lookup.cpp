#include "streams/src/restore/changelog_lookup.hpp"

#include <algorithm>
#include <string>

namespace weir::streams {
namespace {

using Answers = std::map<TopicPartition, Result<ChangelogBounds>>;
using Topics = std::map<std::string, Result<ChangelogDescription>>;

Result<std::int32_t> leader_of(const TopicPartition& partition, const Result<ChangelogDescription>& topic) {
  if (!topic) return topic.error();
  if (topic->leaders.empty()) return 0;
  if (partition.partition >= std::ssize(topic->leaders)) {
    return Error(ErrorCode::unknown_topic_or_partition, "the changelog has no such partition")
        .with_partition(partition);
  }
  if (topic->leaders[partition.partition] >= 0) return topic->leaders[partition.partition];
  return Error(ErrorCode::leader_not_available, "the changelog has no leader").with_partition(partition);
}

void blame(const Partitions& partitions, const Error& error, Answers& answers) {
  const TopicPartition named{error.topic().value_or(""), error.partition().value_or(-1)};
  // A leader that does not answer for one partition would not for the next.
  const bool is_specific = error.code() != ErrorCode::timed_out && std::ranges::count(partitions, named) > 0;
  for (const TopicPartition& partition : partitions) {
    if (!is_specific || partition == named) answers.emplace(partition, error);
  }
}

void ask_leader(RestoreConsumer& consumer, const Partitions& partitions, const Topics& topics, const Wait& wait,
                Answers& answers) {
  const auto beginnings = consumer.beginning_offsets(partitions, wait);
  if (!beginnings) return blame(partitions, beginnings.error(), answers);
  const auto ends = consumer.end_offsets(partitions, wait);
  if (!ends) return blame(partitions, ends.error(), answers);
  for (const TopicPartition& partition : partitions) {
    if (!beginnings->contains(partition) || !ends->contains(partition)) {
      answers.emplace(partition, Error(ErrorCode::leader_not_available, "the changelog's leader gave no offset"));
      continue;
    }
    const ChangelogDescription& topic = *topics.at(partition.topic);
    answers.emplace(partition,
                    ChangelogBounds{{topic.cluster_id, topic.id}, beginnings->at(partition), ends->at(partition)});
  }
}

}  // namespace

Answers look_up_changelogs(RestoreConsumer& consumer, const Partitions& partitions, const Wait& wait) {
  Answers answers;
  Topics topics;
  bool cluster_is_silent = false;
  std::map<std::int32_t, Partitions> by_leader;
  for (const TopicPartition& partition : partitions) {
    if (!topics.contains(partition.topic)) {
      if (cluster_is_silent) continue;
      const auto& topic = topics.emplace(partition.topic, consumer.describe(partition.topic, wait)).first->second;
      cluster_is_silent = !topic && topic.error().code() == ErrorCode::timed_out;
    }
    if (const auto leader = leader_of(partition, topics.at(partition.topic))) {
      by_leader[*leader].push_back(partition);
    } else {
      answers.emplace(partition, leader.error());
    }
  }
  for (const auto& [leader, led] : by_leader) ask_leader(consumer, led, topics, wait, answers);
  return answers;
}

Result<std::vector<ChangelogBounds>> look_up_topic(RestoreConsumer& consumer, const std::string& topic,
                                                   const Wait& wait) {
  const auto description = consumer.describe(topic, wait);
  if (!description) return description.error();
  Partitions partitions{{topic, 0}};
  for (std::int32_t i = 1; i < std::ssize(description->leaders); ++i) partitions.push_back({topic, i});
  Answers answers;
  ask_leader(consumer, partitions, {{topic, description}}, wait, answers);
  std::vector<ChangelogBounds> bounds;
  for (const auto& [partition, answer] : answers) {
    if (!answer) return answer.error();
    bounds.push_back(*answer);
  }
  return bounds;
}

}  // namespace weir::streams
