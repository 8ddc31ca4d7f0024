#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "streams/src/group/stored/stored_context.hpp"
#include "streams/src/group/task_plan.hpp"

namespace weir::streams {

/// What the leader has found out in one rebalance, and the record that it makes of that.
struct Survey {
  StoredContext& context;
  Recollection past{};
  /// Those that exist, of all that the topology or the record names.
  TopicDescriptions topics{};
  /// With its patterns resolved.
  TopologyLayout layout{};
  TaskPlan plan{};
  /// The partitions that a member is reading.
  std::set<TopicPartition> owned{};
  Offsets committed{};
  /// Looked up before `committed`. It lacks the owned partitions, and those whose leaders did not answer.
  OffsetRanges ranges{};
  ApplicationRecord next{};

  const std::string& application_id() const { return context.config.application_id; }
  bool is_accepted(const std::string& topic) const { return past.accepted.contains(topic); }
  /// Null if the record lacks the topic, or somebody has accepted it as it is now.
  const RecordedTopic* recalled(const std::string& topic) const {
    return is_accepted(topic) ? nullptr : past.find(topic);
  }
  /// Whether the record has the topic, but that is gone or has another id.
  bool is_lost(const std::string& topic) const;

  /// Whether all input is yet to be processed, as after a reset by hand, so that no internal topic is missed.
  bool is_rewound() const;

  /// Empty if the topic does not exist.
  std::vector<TopicPartition> partitions_of(const std::string& topic) const;
  /// Looks up what `ranges` lacks.
  OffsetRanges require_ranges(const std::vector<TopicPartition>& partitions);
  /// Its entry in `next`, which starts as the recalled one unless the topic is lost.
  RecordedTopic& enter(const std::string& topic, TopicRole role);
  /// The command that makes the next start take the topic as it is.
  std::string accept_command(const std::string& topic) const;
};

// The checks. Each throws its refusal, or the failure of a lookup, and otherwise brings `next` up to date.

/// It needs only `past`, `topics` and `layout`.
void check_input_sizes(const Survey& survey);
void check_offsets(Survey& survey);
void check_repartition_topics(Survey& survey);
void check_stores(Survey& survey);
/// It also alters the configs that are for Streams to mend.
void check_topic_configs(Survey& survey);
/// It reads samples of keys, and so is slower than the others.
void check_keys(Survey& survey);

}  // namespace weir::streams
