// Whether all that was written to a repartition topic will be read.

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "streams/src/group/stored/survey.hpp"

namespace weir::streams {
namespace {

bool is_named_like_repartition(const std::string& topic, const std::string& application_id) {
  return is_named_like(topic, application_id, "-repartition") ||
         (is_named_like(topic, application_id, "-topic") &&
          (topic.find("-subscription-") != std::string::npos || topic.find("-SUBSCRIPTION-") != std::string::npos));
}

/// Without a record: those on which the group has committed, and if a repartition seems to have been renamed, those
/// whose generated names cannot be another application's.
std::set<std::string> infer_former_topics(Survey& survey, bool has_new_topics) {
  std::set<std::string> former;
  for (const auto& [partition, place] : survey.committed) former.insert(partition.topic);
  if (has_new_topics && !former.empty()) {
    for (const auto& [topic, partitions] : survey.context.topics.all_topics().value()) {
      for (const char* start : {"-KSTREAM-", "-KTABLE-", "-COGROUPKSTREAM-"}) {
        if (topic.starts_with(survey.application_id() + start)) former.insert(topic);
      }
    }
  }
  std::erase_if(former, [&](const std::string& topic) {
    return survey.next.topics.contains(topic) || !is_named_like_repartition(topic, survey.application_id());
  });
  if (!former.empty()) survey.topics.merge(survey.context.topics.describe({}, former).value());
  return former;
}

void retire_repartition_topic(Survey& survey, const std::string& topic, const std::vector<std::string>& new_topics) {
  RecordedTopic& entry = survey.enter(topic, TopicRole::repartition);
  entry.is_retired = true;
  OffsetRanges unread = survey.require_ranges(survey.partitions_of(topic));
  std::int64_t ends = 0;
  std::int64_t backlog = 0;
  for (auto& [partition, range] : unread) {
    const auto committed = survey.committed.find(partition);
    if (committed != survey.committed.end())
      range.beginning = std::clamp(committed->second.offset, range.beginning, range.end);
    ends += range.end;
    backlog += range.end - range.beginning;
  }
  // Its offsets expire now that nobody reads it, so it is judged only when it has grown. What is left may be just
  // markers and aborted records.
  if (ends == std::exchange(entry.drained_at, ends) || survey.is_accepted(topic)) return;
  if (survey.context.reader.read(unread, IsolationLevel::read_committed, 1).empty()) return;
  const std::string cause = fmt::format(
      "the repartition topic {} has about {} unread records, but this topology does not read it{}; run the previous "
      "version until it has caught up, or give the repartition its old name. To drop those records instead, run {}",
      topic, backlog, new_topics.empty() ? "" : fmt::format(", and would use {}", fmt::join(new_topics, ", ")),
      survey.accept_command(topic));
  throw Exception(Error(ErrorCode::invalid_topology, cause).with_topic(topic));
}

}  // namespace

void check_repartition_topics(Survey& survey) {
  std::vector<std::string> new_topics;
  for (const auto& [topic, facts] : survey.context.facts.repartitions) {
    const RecordedTopic* recorded = survey.recalled(topic);
    if (recorded == nullptr && !survey.topics.contains(topic)) new_topics.push_back(topic);
    if (!survey.is_lost(topic) || recorded->is_retired || survey.is_rewound()) continue;
    const std::string cause = fmt::format(
        "the repartition topic {} has been deleted, and with it any records that had not been read; to go on without "
        "those, run {}",
        topic, survey.accept_command(topic));
    throw Exception(Error(ErrorCode::illegal_state, cause).with_topic(topic));
  }

  std::set<std::string> former;
  if (survey.past.record) {
    for (const auto& [topic, recorded] : survey.past.record->topics) {
      if (recorded.role == TopicRole::repartition && !survey.next.topics.contains(topic)) former.insert(topic);
    }
  } else {
    former = infer_former_topics(survey, !new_topics.empty());
  }
  for (const std::string& topic : former) {
    if (survey.topics.contains(topic) && !survey.is_lost(topic)) retire_repartition_topic(survey, topic, new_topics);
  }
}

}  // namespace weir::streams
