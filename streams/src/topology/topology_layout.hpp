#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/task_assignor.hpp>

#include "consumer/src/topic_pattern.hpp"

namespace weir::streams {

using TopicConfigs = std::map<std::string, std::string>;

// What the assignment needs to know of a topology. Topic names are complete: they include the application id.

struct RepartitionTopic {
  std::string name{};
  /// Empty derives the count. An explicit one may be stated by the writer, the reader or both.
  std::optional<std::int32_t> partitions{};
};

struct ChangelogTopic {
  std::string name{};
  /// These go on top of all other configs.
  TopicConfigs configs{};
  /// For a window or session store: how many milliseconds it keeps an entry.
  std::optional<std::int64_t> retention{};
  /// It has one partition per task, or this many if that is more.
  std::optional<std::int32_t> min_partitions{};
};

struct SubtopologyLayout {
  std::int32_t id = 0;
  /// The user's own topics that it reads. They must exist.
  std::vector<std::string> source_topics{};
  std::vector<RepartitionTopic> repartition_sources{};
  std::vector<RepartitionTopic> repartition_sinks{};
  std::vector<ChangelogTopic> changelogs{};
  /// Each lists sources, of either kind, that are joined and so need equal partition counts. A pattern's text
  /// stands for its matches.
  std::vector<std::vector<std::string>> copartition_groups{};
  /// Whether it has stores, with or without changelogs.
  bool stateful = false;
  /// It also reads whichever of the user's topics match these, if any do.
  std::vector<consumer::TopicPattern> source_patterns{};
};

struct TopologyLayout {
  std::vector<SubtopologyLayout> subtopologies{};
};

/// The sources of both kinds, in name order.
std::vector<std::string> input_topics(const SubtopologyLayout& subtopology);

/// Whether `topic` is `<application_id>-<something><suffix>`.
bool is_named_like(std::string_view topic, std::string_view application_id, std::string_view suffix);

/// Tells which task reads a partition.
class TaskLookup {
 public:
  explicit TaskLookup(const TopologyLayout& layout);

  /// Empty if the topology does not read the topic.
  std::optional<TaskId> task_of(const TopicPartition& partition) const;

 private:
  std::map<std::string, std::int32_t> readers_;
  std::vector<std::pair<consumer::TopicPattern, std::int32_t>> pattern_readers_;
};

}  // namespace weir::streams
