#include "consumer/src/fetch/partition_run.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "consumer/src/topic_watcher.hpp"

namespace weir::consumer {

using client::no_node;
using client::NodeId;
using client::Time;

constexpr std::int32_t max_waits_for_newer_leader = 6;

PartitionRun::PartitionRun(const FetchTarget& target, const ConsumerConfig& config, Time now)
    : config_(&config),
      partition_(target.partition),
      id_(target.run),
      topic_id_(target.position.value().topic_id),
      gate_({target.position->offset, target.position->leader_epoch}, config.isolation_level),
      backoff_(config.client) {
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
  // A broker checks only the epoch of the offset that it is asked for, and so not what was scanned beyond that.
  if (std::exchange(current_leader_epoch_, epoch) != epoch && gate_.has_dropped()) gate_.start_over();

  const TopicDescription* topic = cluster.find_topic(partition_.topic);
  if (has_ended_ || !topic || topic->id.is_zero()) return std::nullopt;
  if (topic_id_.is_zero()) topic_id_ = topic->id;
  if (topic_id_ == topic->id) return std::nullopt;
  return end(Error(ErrorCode::inconsistent_topic_id, "the topic has been deleted and created again"), no_node);
}

NodeId PartitionRun::source(Time now) const {
  if (has_ended_) return no_node;
  return replica_ && now < replica_->until ? replica_->node : leader_;
}

FetchSession::Entry PartitionRun::ask(NodeId node) {
  const MarkerGate::Cursor& from = gate_.next_to_fetch();
  asked_ = node;
  asked_offset_ = from.offset;
  got_records_ = false;
  return {id_, {from.offset, from.leader_epoch, topic_id_}, current_leader_epoch_};
}

void PartitionRun::handle(const protocol::FetchResponse::Partition& answer, const Response& response,
                          std::vector<CompletedFetch>& out) {
  if (has_ended_) return;
  last_code_ = answer.error_code;
  high_watermark_ = answer.high_watermark;
  last_stable_offset_ = answer.last_stable_offset;
  const NodeId preferred = answer.preferred_read_replica;
  const bool is_sent_on = preferred >= 0 && preferred != response.node;

  std::optional<CompletedFetch> last;
  if (answer.error_code != ErrorCode::none) {
    last = handle_error(answer.error_code, response);
  } else if (answer.diverging_epoch.end_offset >= 0) {
    last = handle_divergence(answer.diverging_epoch.end_offset, response.node);
  } else if (is_sent_on && !response.metadata.cluster()->brokers.contains(preferred)) {
    last = handle_error(ErrorCode::replica_not_available, response);
  } else {
    backoff_.reset();
    if (is_sent_on) replica_ = Replica{preferred, client::after(response.now, config_->client.metadata_max_age)};
    handle_records(answer, response, out);
  }
  if (last) out.push_back(std::move(*last));
}

void PartitionRun::handle_records(const protocol::FetchResponse::Partition& answer, const Response& response,
                                  std::vector<CompletedFetch>& out) {
  got_records_ = !answer.records.value_or("").empty();
  Result<void> outcome = gate_.take(answer, asked_offset_, response.frame, response.marker_reader);
  std::vector<MarkerGate::Passed> passed = gate_.release();
  if (outcome) outcome = check_marker_exists();

  CompletedFetch news{.partition = partition_, .run = id_, .broker = response.node, .topic_id = topic_id_};
  if (!passed.empty()) passed_end_ = offset();
  const bool reads_committed = config_->isolation_level == IsolationLevel::read_committed;
  if (const auto end_offset = reads_committed ? last_stable_offset_ : high_watermark_; end_offset >= 0)
    news.end_offset = std::max(end_offset, passed_end_);
  const bool end_has_moved = std::exchange(reported_end_offset_, news.end_offset) != news.end_offset;

  for (MarkerGate::Passed& batches : passed) {
    CompletedFetch& fetch = out.emplace_back(news);
    fetch.frame = std::move(batches.frame);
    fetch.records = batches.records;
    fetch.aborted = std::move(batches.aborted);
  }
  if (!passed.empty()) {
    out.back().ends_answer = true;
    ++buffered_;
  } else if (end_has_moved) {
    out.push_back(std::move(news));
  }
  if (!outcome) out.push_back(end(outcome.error(), response.node));
}

// Compaction may have removed the transaction and then its marker since it was fetched, so it is read once more.
Result<void> PartitionRun::check_marker_exists() {
  const auto start = gate_.undecided();
  if (!start || last_stable_offset_ <= *start || gate_.scanned_offset() < high_watermark_) return {};
  gate_.start_over();
  if (std::exchange(without_marker_, start) != start) return {};
  return Error(ErrorCode::corrupt_batch,
               "the log has no marker that commits or aborts the transaction at this offset, though the broker takes "
               "it for ended; seek past it, or read it with isolation.level=read_uncommitted")
      .with_offset(*start);
}

bool PartitionRun::starts_over_if_ahead() {
  const bool is_ahead = asked_offset_ != offset();
  if (is_ahead) gate_.start_over();
  return is_ahead;
}

std::optional<CompletedFetch> PartitionRun::handle_error(ErrorCode code, const Response& response) {
  const NodeId node = response.node;
  replica_.reset();
  switch (code) {
    case ErrorCode::offset_out_of_range:
      // A follower, or a leader that has been replaced, may simply be behind.
      if (node != leader_ || starts_over_if_ahead()) return std::nullopt;
      if (gate_.released().leader_epoch > current_leader_epoch_) {
        // The position is newer than our metadata. If that does not catch up, the offset is judged without its epoch.
        response.metadata.request_refresh();
        backoff_.failed(response.now);
        if (backoff_.failures() >= max_waits_for_newer_leader) gate_.forget_epoch();
        return std::nullopt;
      }
      return end(Error(code, "the partition has no such offset"), node);
    case ErrorCode::topic_authorization_failed:
      return end(topic_error(partition_.topic, code), node);
    case ErrorCode::corrupt_message:
      return end(Error(ErrorCode::corrupt_batch, "the broker cannot read its own log at this offset")
                     .with_offset(asked_offset_),
                 node);
    default:
      if (!is_retriable(code) && code != ErrorCode::unknown_server_error) {
        return end(Error(code, "the broker refused to fetch"), node);
      }
      // An unknown leader epoch means that the broker is behind; with the rest it may be us.
      if (code != ErrorCode::unknown_leader_epoch) response.metadata.request_refresh();
      backoff_.failed(response.now);
      return std::nullopt;
  }
}

// The broker compares the epoch of our last batch with its own log, and answers with the end of what they share.
std::optional<CompletedFetch> PartitionRun::handle_divergence(std::int64_t common_end, NodeId node) {
  if (node != leader_) {
    replica_.reset();
    return std::nullopt;
  }
  if (starts_over_if_ahead()) return std::nullopt;
  if (common_end >= offset()) {
    gate_.start_over();
    gate_.forget_epoch();
    return std::nullopt;
  }
  const Error truncated(
      ErrorCode::log_truncated,
      fmt::format("the leader's log differs from what was read up to offset {}, starting at this offset", offset()));
  return end(truncated.with_offset(common_end), node);
}

CompletedFetch PartitionRun::end(const Error& cause, NodeId node) {
  has_ended_ = true;
  gate_.start_over();
  const Error error = cause.with_partition(partition_).with_offset(cause.offset().value_or(offset()));
  return {
      .partition = partition_, .run = id_, .broker = node, .error = node == no_node ? error : error.with_broker(node)};
}

std::optional<std::string> PartitionRun::obstacle(NodeId source) const {
  if (last_code_ != ErrorCode::none) return fmt::format("broker {} answers {}", source, to_string(last_code_));
  if (high_watermark_ <= offset()) return std::nullopt;
  if (reported_end_offset_ && *reported_end_offset_ <= offset())
    return "a transaction is still open there, and isolation.level is read_committed";
  if (gate_.undecided()) return "the marker that ends the transaction there is still being looked for";
  // It is not asked while the application is behind on other partitions.
  if (asked_ == no_node) return std::nullopt;
  return fmt::format("broker {} has later offsets, but sends no records", source);
}

}  // namespace weir::consumer
