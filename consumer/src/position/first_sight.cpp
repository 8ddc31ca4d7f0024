#include "consumer/src/position/first_sight.hpp"

namespace weir::consumer {

void FirstSight::note(const TopicView& view) {
  // Only watched topics are kept, or a pattern over short-lived ones would fill the memory.
  std::erase_if(topics_, [&](const auto& entry) { return !view.covers(entry.first); });
  for (const auto& [name, count] : view.partition_counts) topics_.try_emplace(name, Topic{count, view.ids.at(name)});
  for (const auto& [name, code] : view.refusals) {
    // Either it does not exist, or it is being created. An ACL says nothing of a topic's age.
    if (is_retriable(code)) topics_.try_emplace(name);
  }
}

bool FirstSight::is_newer(const TopicPartition& partition, const Uuid& topic_id) const {
  const auto found = topics_.find(partition.topic);
  if (found == topics_.end()) return false;
  const Topic& then = found->second;
  return partition.partition >= then.partitions || (!then.id.is_zero() && !topic_id.is_zero() && then.id != topic_id);
}

}  // namespace weir::consumer
