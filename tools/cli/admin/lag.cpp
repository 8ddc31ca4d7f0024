#include "tools/cli/admin/lag.hpp"

#include <algorithm>

namespace weir::cli {

GroupLag::GroupLag(Session& session, const std::string& group, const Owners& owners) {
  for (const auto& [partition, owner] : owners) entries_[partition].owner = owner;
  for (const auto& [partition, place] : session.admin().list_group_offsets(group, session.wait()).value()) {
    entries_[partition].committed = place.offset;
  }
  const std::vector<TopicPartition> led = partitions_with_leaders(session);
  for (const auto& [partition, end] : session.admin().end_offsets(led, session.wait()).value()) {
    entries_[partition].end = end;
  }
}

// A group is worth describing most when some of its partitions are offline or gone.
std::vector<TopicPartition> GroupLag::partitions_with_leaders(Session& session) const {
  std::vector<TopicPartition> led;
  TopicDescription topic;
  for (const auto& [partition, entry] : entries_) {
    if (partition.topic != topic.name) {
      const auto described = session.admin().describe_topic(partition.topic, session.wait());
      const bool is_gone = !described && described.error().code() == ErrorCode::unknown_topic_or_partition;
      topic = is_gone ? TopicDescription{.name = partition.topic} : described.value();
    }
    const auto index = static_cast<std::size_t>(partition.partition);
    if (index < topic.partitions.size() && topic.partitions[index].leader >= 0) led.push_back(partition);
  }
  return led;
}

std::optional<std::int64_t> GroupLag::Entry::lag() const {
  if (!committed || !end) return std::nullopt;
  return *end - *committed;
}

Cell GroupLag::total() const {
  std::vector<TopicPartition> all;
  all.reserve(entries_.size());
  for (const auto& [partition, entry] : entries_) all.push_back(partition);
  return sum(all);
}

Cell GroupLag::sum(const std::vector<TopicPartition>& partitions) const {
  std::optional<std::int64_t> sum;
  for (const TopicPartition& partition : partitions) {
    // An offset past the end must not hide the lag of other partitions.
    if (const auto lag = entries_.at(partition).lag()) sum = sum.value_or(0) + std::max<std::int64_t>(*lag, 0);
  }
  return cell_of(sum);
}

Table GroupLag::table(const std::string& owner_column) const {
  Table table{"partitions", {"topic", "partition", "committed", "end", "lag", owner_column}};
  for (const auto& [partition, entry] : entries_) {
    table.rows.push_back({partition.topic, partition.partition, cell_of(entry.committed), cell_of(entry.end),
                          cell_of(entry.lag()), unless_empty(entry.owner)});
  }
  return table;
}

}  // namespace weir::cli
