// Whether the group's offsets still say what has been read.

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "streams/src/config/streams_config.hpp"
#include "streams/src/group/stored/input_refusals.hpp"
#include "streams/src/group/stored/survey.hpp"

namespace weir::streams {
namespace {

/// Tasks always commit metadata, in Java too, and the tools that move offsets never do.
bool was_set_by_hand(const Survey& survey, const std::string& topic) {
  return std::ranges::all_of(survey.partitions_of(topic), [&](const TopicPartition& partition) {
    return survey.committed.contains(partition) && survey.committed.at(partition).metadata.empty();
  });
}

/// `latest` is for what the topology has not asked for before. What joins that later is read from its beginning.
bool starts_at_its_end(const Survey& survey, const SubtopologyLayout& reader, const std::string& topic) {
  if (offset_reset_of(survey.context.config) != OffsetReset::latest || survey.past.find(topic) != nullptr) return false;
  return std::ranges::none_of(reader.source_patterns, [&](const consumer::TopicPattern& pattern) {
    return survey.past.record && survey.past.record->patterns.contains(pattern.text()) && pattern.matches(topic);
  });
}

void enter_input(Survey& survey, const SubtopologyLayout& reader, const std::string& topic) {
  if (!survey.topics.contains(topic)) {
    // The consumer has yet to notice. A named topic must be missed when it is back, unlike a pattern's match.
    const RecordedTopic* recorded = survey.recalled(topic);
    if (recorded != nullptr && survey.context.facts.sources.contains(topic)) survey.next.topics[topic] = *recorded;
    return;
  }
  if (survey.is_lost(topic) && !was_set_by_hand(survey, topic)) {
    throw Exception(input_was_replaced(survey.application_id(), topic));
  }
  RecordedTopic& entry = survey.enter(topic, TopicRole::input);
  // To accept a topic's keys or size is not to accept the loss of its offsets.
  const RecordedTopic* before = survey.past.find(topic);
  if (survey.is_accepted(topic) && before != nullptr && !ids_differ(before->id, id_text(survey.topics.at(topic).id))) {
    entry.started = before->started;
    entry.starts = before->starts;
  }
  if (!starts_at_its_end(survey, reader, topic)) return;
  std::vector<TopicPartition> unread = survey.partitions_of(topic);
  std::erase_if(unread, [&](const TopicPartition& partition) { return survey.committed.contains(partition); });
  for (const auto& [partition, range] : survey.require_ranges(unread)) entry.starts[partition.partition] = range.end;
}

/// Without a record, the traces of lost offsets are a repartition topic that has been purged, and a task with state and
/// input but no offset at all.
std::vector<TopicPartition> infer_lost_offsets(Survey& survey) {
  std::set<TopicPartition> lost;
  std::map<TopicPartition, std::vector<TopicPartition>> inputs_of_changelogs;
  const auto is_read = [&](const TopicPartition& each) {
    return survey.committed.contains(each) || survey.owned.contains(each);
  };
  // Then the topology may just have been given another input.
  const bool has_read_others = std::ranges::any_of(
      survey.committed, [&](const auto& entry) { return !survey.next.topics.contains(entry.first.topic); });
  for (const TaskInfo& task : survey.plan.tasks) {
    std::vector<TopicPartition> unread;
    for (const TopicPartition& partition : task.partitions) {
      if (is_read(partition) || !survey.ranges.contains(partition) || survey.is_accepted(partition.topic)) continue;
      const auto [beginning, end] = survey.ranges.at(partition);
      if (beginning == end) continue;
      unread.push_back(partition);
      if (beginning > 0 && survey.context.facts.repartitions.contains(partition.topic)) lost.insert(partition);
    }
    if (unread.empty() || has_read_others || std::ranges::any_of(task.partitions, is_read)) continue;
    for (const auto& [changelog, store] : survey.context.facts.stores) {
      if (store.subtopology != task.id.subtopology || survey.is_accepted(changelog)) continue;
      if (task.id.partition < std::ssize(survey.partitions_of(changelog))) {
        inputs_of_changelogs[{changelog, task.id.partition}] = unread;
      }
    }
  }
  std::vector<TopicPartition> changelogs;
  changelogs.reserve(inputs_of_changelogs.size());
  for (const auto& [changelog, inputs] : inputs_of_changelogs) changelogs.push_back(changelog);
  const OffsetRanges ranges = survey.require_ranges(changelogs);
  for (const auto& [changelog, records] : survey.context.reader.read(ranges, IsolationLevel::read_committed, 1)) {
    lost.insert(inputs_of_changelogs.at(changelog).begin(), inputs_of_changelogs.at(changelog).end());
  }
  return {lost.begin(), lost.end()};
}

/// It leaves out what a member is reading, since that finds out by itself.
void check_offsets_are_in_range(const Survey& survey) {
  std::vector<TopicPartition> behind;
  std::vector<TopicPartition> beyond;
  for (const auto& [partition, place] : survey.committed) {
    if (!survey.next.topics.contains(partition.topic) || !survey.ranges.contains(partition)) continue;
    if (place.offset < survey.ranges.at(partition).beginning) behind.push_back(partition);
    if (place.offset > survey.ranges.at(partition).end) beyond.push_back(partition);
  }
  const std::vector<TopicPartition>& outside = behind.empty() ? beyond : behind;
  if (outside.empty()) return;
  const TopicPartition& first = outside.front();
  throw Exception(offset_is_outside(survey.application_id(), first, survey.committed.at(first).offset,
                                    survey.ranges.at(first), {outside.begin() + 1, outside.end()}));
}

}  // namespace

void check_input_sizes(const Survey& survey) {
  for (const SubtopologyLayout& subtopology : survey.layout.subtopologies) {
    if (!subtopology.stateful) continue;
    for (const std::string& topic : subtopology.source_topics) {
      const RecordedTopic* recorded = survey.recalled(topic);
      const auto size = std::ssize(survey.partitions_of(topic));
      if (recorded == nullptr || recorded->is_retired || size == 0 || size == recorded->partitions) continue;
      const std::string cause = fmt::format(
          "the input topic {} has gone from {} to {} partitions, so its keys no longer come to the tasks that have "
          "their state; to start over with empty stores, run `weir streams reset {} --execute`",
          topic, recorded->partitions, size, survey.application_id());
      throw Exception(Error(ErrorCode::invalid_partitions, cause).with_topic(topic));
    }
  }
}

void check_offsets(Survey& survey) {
  for (const SubtopologyLayout& subtopology : survey.layout.subtopologies) {
    for (const std::string& topic : subtopology.source_topics) enter_input(survey, subtopology, topic);
    for (const RepartitionTopic& topic : subtopology.repartition_sources)
      survey.enter(topic.name, TopicRole::repartition);
    for (const consumer::TopicPattern& pattern : subtopology.source_patterns)
      survey.next.patterns.insert(pattern.text());
  }

  std::vector<TopicPartition> lost;
  for (auto& [topic, entry] : survey.next.topics) {
    for (const TopicPartition& partition : survey.partitions_of(topic)) {
      if (survey.committed.contains(partition)) {
        entry.started.insert(partition.partition);
        entry.starts.erase(partition.partition);
      } else if (entry.started.contains(partition.partition)) {
        lost.push_back(partition);
      }
    }
  }
  if (!survey.past.record) lost = infer_lost_offsets(survey);
  if (!lost.empty()) throw Exception(offsets_are_lost(survey.application_id(), lost));

  check_offsets_are_in_range(survey);
}

}  // namespace weir::streams
