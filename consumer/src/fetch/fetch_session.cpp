#include "consumer/src/fetch/fetch_session.hpp"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "protocol/src/messages/by_topic.hpp"

namespace weir::consumer {

using protocol::FetchRequest;

void FetchSession::prepare(std::span<const Wanted> wanted, std::int32_t partition_max_bytes, FetchRequest& request) {
  std::vector<const Wanted*> listed;
  Entries forgotten;
  auto known = entries_.begin();
  for (const Wanted& next : wanted) {
    // No two partitions have the same run, so most are passed without comparing names.
    if (known != entries_.end() && known->second == next.entry) {
      ++known;
      continue;
    }
    listed.push_back(&next);
    while (known != entries_.end() && known->first < *next.partition) forgotten.insert(entries_.extract(known++));
    if (known == entries_.end() || known->first != *next.partition) {
      entries_.emplace_hint(known, *next.partition, next.entry);
      continue;
    }
    const Entry before = std::exchange((known++)->second, next.entry);
    if (before == next.entry) listed.pop_back();
    // The broker keeps quiet about a partition with no news, but a new run has yet to hear its end offset.
    if (before.run != next.entry.run || before.position.topic_id != next.entry.position.topic_id) epoch_ = 0;
  }
  while (known != entries_.end()) forgotten.insert(entries_.extract(known++));
  if (epoch_ == 0) {
    forgotten.clear();
    listed.clear();
    for (const Wanted& next : wanted) listed.push_back(&next);
  }
  request.session_id = id_;
  request.session_epoch = epoch_;

  std::ranges::sort(listed, {}, [](const Wanted* next) { return rank_of(next->turn, *next->partition); });
  for (const Wanted* next : listed) {
    const TopicPartition& partition = *next->partition;
    const Entry& entry = next->entry;
    auto& topic = entry_for(request.topics, &FetchRequest::Topic::topic, partition.topic);
    topic.topic_id = entry.position.topic_id;
    topic.partitions.push_back({.partition = partition.partition,
                                .current_leader_epoch = entry.current_leader_epoch,
                                .fetch_offset = entry.position.offset,
                                .last_fetched_epoch = entry.position.leader_epoch,
                                .partition_max_bytes = partition_max_bytes});
  }
  // A partition that is merely left out would still be fetched.
  for (const auto& [partition, entry] : forgotten) {
    auto& topic = entry_for(request.forgotten_topics_data, &FetchRequest::ForgottenTopic::topic, partition.topic);
    topic.topic_id = entry.position.topic_id;
    topic.partitions.push_back(partition.partition);
  }
}

FetchRequest FetchSession::close() {
  constexpr std::int32_t final_epoch = -1;
  return {.session_id = std::exchange(*this, {}).id_, .session_epoch = final_epoch};
}

void FetchSession::succeeded(const protocol::FetchResponse& response) {
  // A throttled fetch is answered with nothing, though the broker's session may count its news as told.
  const bool was_throttled = response.throttle_time_ms > 0 && response.responses.empty();
  id_ = response.session_id;
  if (id_ == 0 || was_throttled) {
    epoch_ = 0;
  } else {
    epoch_ = epoch_ == std::numeric_limits<std::int32_t>::max() ? 1 : epoch_ + 1;
  }
}

void FetchSession::failed(ErrorCode code) {
  if (code == ErrorCode::fetch_session_id_not_found) id_ = 0;
  epoch_ = 0;
}

}  // namespace weir::consumer
