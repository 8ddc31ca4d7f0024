#include "streams/src/group/stored/join_watch.hpp"

#include <algorithm>
#include <chrono>

#include "streams/src/group/source_patterns.hpp"

namespace weir::streams {
namespace {

constexpr std::int32_t watched_records = 256;

}  // namespace

void JoinWatch::watch(const std::vector<TopicPartition>& assignment) {
  joins_.clear();
  PartitionCounts topics;
  for (const TopicPartition& partition : assignment) topics[partition.topic] = 1;
  const auto layout = resolve_patterns(context_.facts.layout, topics, context_.config.application_id);
  if (!layout) return;
  for (std::vector<KeySample>& sides : joined_sides(*layout, context_.facts)) {
    Join& join = joins_.emplace_back(Join{std::move(sides)});
    for (const KeySample& side : join.sides) {
      if (!side.is_hashed_by_streams) join.allowances[side.topic] = watched_records;
    }
  }
}

void JoinWatch::inspect(const Records& records) {
  for (Join& join : joins_) {
    bool has_news = false;
    for (const PartitionRecords& share : records.partitions()) {
      const auto allowance = join.allowances.find(share.partition.topic);
      if (allowance == join.allowances.end()) continue;
      KeySample& side = *std::ranges::find(join.sides, share.partition.topic, &KeySample::topic);
      for (const RecordView& record : share.records) {
        has_news |= side.add(record.key, SerdeHeaders(record.headers), record.partition);
        if (--allowance->second > 0) continue;
        join.allowances.erase(allowance);
        break;
      }
    }
    if (has_news) judge(join);
  }
}

void JoinWatch::judge(Join& join) {
  if (join.partitions == 0) {
    const auto topic =
        context_.admin.describe_topic(join.sides.front().topic, {std::chrono::seconds{1}, context_.stop});
    if (!topic) return;
    join.partitions = static_cast<std::int32_t>(topic->partitions.size());
  }
  const std::string& application_id = context_.config.application_id;
  if (!find_misplaced_keys(join.sides, join.partitions, application_id)) return;
  try {
    const Recollection& past = context_.record.read();
    std::erase_if(join.sides, [&](const KeySample& side) {
      const RecordedTopic* recorded = past.find(side.topic);
      const bool is_trusted = past.accepted.contains(side.topic) || (recorded != nullptr && recorded->is_trusted);
      if (is_trusted) join.allowances.erase(side.topic);
      return is_trusted;
    });
  } catch (const Exception& failure) {
    context_.log.warn("cannot check how joined topics are partitioned: {}", failure.error().message());
    return;
  }
  if (auto refusal = find_misplaced_keys(join.sides, join.partitions, application_id)) throw Exception(*refusal);
}

}  // namespace weir::streams
