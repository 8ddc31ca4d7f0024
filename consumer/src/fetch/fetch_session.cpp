#include "consumer/src/fetch/fetch_session.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "protocol/src/messages/by_topic.hpp"

namespace weir::consumer {

using protocol::FetchRequest;

void FetchSession::prepare(const Wanted& wanted, std::int32_t partition_max_bytes, FetchRequest& request) {
  if (!can_be_incremental(wanted)) epoch_ = 0;
  Entries previous = std::exchange(entries_, Entries(wanted.begin(), wanted.end()));
  if (epoch_ == 0) previous.clear();
  request.session_id = id_;
  request.session_epoch = epoch_;

  for (const auto& [partition, entry] : wanted) {
    if (const auto known = previous.extract(partition); known && known.mapped() == entry) continue;
    auto& topic = entry_for(request.topics, &FetchRequest::Topic::topic, partition.topic);
    topic.topic_id = entry.position.topic_id;
    topic.partitions.push_back({.partition = partition.partition,
                                .current_leader_epoch = entry.current_leader_epoch,
                                .fetch_offset = entry.position.offset,
                                .last_fetched_epoch = entry.position.leader_epoch,
                                .partition_max_bytes = partition_max_bytes});
  }
  // A partition that is merely left out would still be fetched.
  for (const auto& [partition, entry] : previous) {
    auto& topic = entry_for(request.forgotten_topics_data, &FetchRequest::ForgottenTopic::topic, partition.topic);
    topic.topic_id = entry.position.topic_id;
    topic.partitions.push_back(partition.partition);
  }
}

// The broker keeps quiet about a partition with no news, but a new run has yet to hear its end offset.
bool FetchSession::can_be_incremental(const Wanted& wanted) const {
  return std::ranges::all_of(wanted, [&](const auto& next) {
    const auto known = entries_.find(next.first);
    return known == entries_.end() ||
           (known->second.run == next.second.run && known->second.position.topic_id == next.second.position.topic_id);
  });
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
