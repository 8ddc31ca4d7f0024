#include "consumer/src/fetch/partition_run.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "consumer/src/topic_watcher.hpp"
#include "protocol/src/records/batch_header.hpp"

namespace weir::consumer {

using client::no_node;
using client::NodeId;
using client::Time;

constexpr std::int32_t max_waits_for_newer_leader = 6;

PartitionRun::PartitionRun(const FetchTarget& target, const ConsumerConfig& config, Time now)
    : config_(&config),
      partition_(target.partition),
      id_(target.run),
      position_(target.position.value()),
      backoff_(config.client.retry_backoff, config.client.retry_backoff_max) {
  set_paused(target.paused, now);
  if (target.after_error) backoff_.failed(now);
}

void PartitionRun::set_paused(bool paused, Time now) {
  if (paused != paused_since_.has_value()) paused_since_ = paused ? std::optional(now) : std::nullopt;
}

std::optional<CompletedFetch> PartitionRun::locate(const client::Cluster& cluster) {
  const PartitionDescription* description = cluster.find_partition(partition_);
  const std::int32_t epoch = description ? description->leader_epoch : -1;
  const bool replica_remains = replica_ && description && cluster.brokers.contains(replica_->node) &&
                               std::ranges::count(description->replicas, replica_->node) > 0;
  if (!replica_remains || epoch != current_leader_epoch_) replica_.reset();
  const NodeId former = std::exchange(leader_, description ? description->leader : no_node);
  // A former leader may be dead, and its successor need not wait for the request to time out.
  if (former != leader_ && asked_ == former) asked_ = no_node;
  current_leader_epoch_ = epoch;

  const TopicDescription* topic = cluster.find_topic(partition_.topic);
  if (has_ended_ || !topic || topic->id.is_zero()) return std::nullopt;
  if (position_.topic_id.is_zero()) position_.topic_id = topic->id;
  if (position_.topic_id == topic->id) return std::nullopt;
  return end(Error(ErrorCode::inconsistent_topic_id, "the topic has been deleted and created again"), no_node);
}

NodeId PartitionRun::source(Time now) const {
  if (has_ended_) return no_node;
  return replica_ && now < replica_->until ? replica_->node : leader_;
}

std::optional<CompletedFetch> PartitionRun::handle(const protocol::FetchResponse::Partition& answer, NodeId node,
                                                   client::MetadataSource& metadata, Time now) {
  if (has_ended_) return std::nullopt;
  last_code_ = answer.error_code;
  high_watermark_ = answer.high_watermark;
  if (answer.error_code != ErrorCode::none) return handle_error(answer.error_code, node, metadata, now);
  if (answer.diverging_epoch.end_offset >= 0) return handle_divergence(answer.diverging_epoch.end_offset, node);
  backoff_.reset();

  if (answer.preferred_read_replica >= 0 && answer.preferred_read_replica != node) {
    if (!metadata.cluster()->brokers.contains(answer.preferred_read_replica)) {
      return handle_error(ErrorCode::replica_not_available, node, metadata, now);
    }
    replica_ = Replica{answer.preferred_read_replica, client::after(now, config_->client.metadata_max_age)};
  }

  CompletedFetch fetch{.partition = partition_,
                       .run = id_,
                       .broker = node,
                       .topic_id = position_.topic_id,
                       .records = answer.records.value_or("")};
  const bool reads_committed = config_->isolation_level == IsolationLevel::read_committed;
  if (const auto end_offset = reads_committed ? answer.last_stable_offset : answer.high_watermark; end_offset >= 0) {
    fetch.end_offset = end_offset;
  }
  const bool end_has_moved = std::exchange(reported_end_offset_, fetch.end_offset) != fetch.end_offset;
  if (fetch.records.empty()) return end_has_moved ? std::optional(std::move(fetch)) : std::nullopt;

  const std::int64_t before = position_.offset;
  advance_over(fetch.records);
  if (position_.offset == before && !has_ended_) {
    return end(Error(ErrorCode::corrupt_batch, "the broker sent data without one whole batch at this offset"), node);
  }
  if (reads_committed && answer.aborted_transactions) fetch.aborted = *answer.aborted_transactions;
  ++buffered_;
  return fetch;
}

// Only headers are read here. If one lies, the application's thread finds out by the checksum and ends the run.
void PartitionRun::advance_over(std::string_view records) {
  while (true) {
    const auto header = protocol::read_batch_header(records);
    has_ended_ = !header;
    if (!header || !*header) return;
    if ((*header)->next_offset() > position_.offset) {
      position_.offset = (*header)->next_offset();
      position_.leader_epoch = (*header)->leader_epoch;
    }
    records.remove_prefix((*header)->size);
  }
}

std::optional<CompletedFetch> PartitionRun::handle_error(ErrorCode code, NodeId node, client::MetadataSource& metadata,
                                                         Time now) {
  replica_.reset();
  switch (code) {
    case ErrorCode::offset_out_of_range:
      // A follower, or a leader that has been replaced, may simply be behind.
      if (node != leader_) return std::nullopt;
      if (position_.leader_epoch > current_leader_epoch_) {
        // The position is newer than our metadata. If that does not catch up, the offset is judged without its epoch.
        metadata.request_refresh();
        backoff_.failed(now);
        if (backoff_.failures() >= max_waits_for_newer_leader) position_.leader_epoch = -1;
        return std::nullopt;
      }
      return end(Error(code, "the partition has no such offset"), node);
    case ErrorCode::topic_authorization_failed:
      return end(topic_error(partition_.topic, code), node);
    case ErrorCode::corrupt_message:
      return end(Error(ErrorCode::corrupt_batch, "the broker cannot read its own log at this offset"), node);
    default:
      if (!is_retriable(code) && code != ErrorCode::unknown_server_error) {
        return end(Error(code, "the broker refused to fetch"), node);
      }
      // An unknown leader epoch means that the broker is behind; with the rest it may be us.
      if (code != ErrorCode::unknown_leader_epoch) metadata.request_refresh();
      backoff_.failed(now);
      return std::nullopt;
  }
}

// The broker compares the epoch of our last batch with its own log, and answers with the end of what they share.
std::optional<CompletedFetch> PartitionRun::handle_divergence(std::int64_t common_end, NodeId node) {
  if (node != leader_) {
    replica_.reset();
    return std::nullopt;
  }
  if (common_end >= position_.offset) {
    position_.leader_epoch = -1;
    return std::nullopt;
  }
  CompletedFetch last =
      end(Error(ErrorCode::log_truncated,
                fmt::format("the leader's log differs from what was read up to offset {}, starting at "
                            "this offset",
                            position_.offset)),
          node);
  last.error = last.error->with_offset(common_end);
  return last;
}

CompletedFetch PartitionRun::end(const Error& cause, NodeId node) {
  has_ended_ = true;
  const Error error = cause.with_partition(partition_).with_offset(position_.offset);
  return {
      .partition = partition_, .run = id_, .broker = node, .error = node == no_node ? error : error.with_broker(node)};
}

std::optional<std::string> PartitionRun::obstacle(NodeId source) const {
  if (last_code_ != ErrorCode::none) return fmt::format("broker {} answers {}", source, to_string(last_code_));
  if (high_watermark_ <= position_.offset) return std::nullopt;
  if (reported_end_offset_ && *reported_end_offset_ <= position_.offset)
    return "a transaction is still open there, and isolation.level is read_committed";
  // It is not asked while the application is behind on other partitions.
  if (asked_ == no_node) return std::nullopt;
  return fmt::format("broker {} has later offsets, but sends no records", source);
}

}  // namespace weir::consumer
