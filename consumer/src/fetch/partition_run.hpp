#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <weir/consumer_config.hpp>

#include "client/src/machine/backoff.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "consumer/src/fetch/fetch_session.hpp"
#include "consumer/src/fetch/messages.hpp"

namespace weir::consumer {

/// The Fetcher's run ahead of the application on one partition: where to fetch next, from whom, and what an answer
/// means for that.
class PartitionRun {
 public:
  /// `target` must have a position.
  PartitionRun(const FetchTarget& target, const ConsumerConfig& config, client::Time now);

  const TopicPartition& partition() const { return partition_; }
  RunId id() const { return id_; }
  /// The next to fetch.
  std::int64_t offset() const { return position_.offset; }

  void set_paused(bool paused, client::Time now);
  std::optional<client::Time> paused_since() const { return paused_since_; }

  /// How many of its completed fetches with records are in the FIFO.
  int buffered() const { return buffered_; }
  void note_drained() { --buffered_; }

  /// Takes in new metadata. Returns the end of the run if the topic has been created again.
  std::optional<CompletedFetch> locate(const client::Cluster& cluster);

  /// The broker to ask, or `no_node` if there is none or the run has ended.
  client::NodeId source(client::Time now) const;
  bool lacks_leader() const { return !has_ended_ && leader_ == client::no_node; }
  /// When it may be asked again after an error.
  client::Time ready_at() const { return backoff_.ready_at(); }
  FetchSession::Entry entry() const { return {id_, position_, current_leader_epoch_}; }

  /// The broker that a request for this partition is under way to.
  client::NodeId asked() const { return asked_; }
  void set_asked(client::NodeId node) { asked_ = node; }

  /// Returns what the application's thread needs to hear of the answer, if anything.
  std::optional<CompletedFetch> handle(const protocol::FetchResponse::Partition& answer, client::NodeId node,
                                       client::MetadataSource& metadata, client::Time now);
  void handle_broker_failure() { replica_.reset(); }
  CompletedFetch end(const Error& cause, client::NodeId node);

  /// Whether it is up to the cluster, and not the application, to move it on.
  bool awaits_records() const { return !has_ended_ && !paused_since_ && buffered_ == 0; }
  /// What the latest answer about this partition shows to be in its way, if anything.
  std::optional<std::string> obstacle(client::NodeId source) const;

 private:
  struct Replica {
    client::NodeId node;
    client::Time until;
  };

  std::optional<CompletedFetch> handle_error(ErrorCode code, client::NodeId node, client::MetadataSource& metadata,
                                             client::Time now);
  std::optional<CompletedFetch> handle_divergence(std::int64_t common_end, client::NodeId node);
  void advance_over(std::string_view records);

  const ConsumerConfig* config_;
  TopicPartition partition_;
  RunId id_;
  FetchPosition position_;
  std::optional<client::Time> paused_since_;
  int buffered_ = 0;
  bool has_ended_ = false;
  std::optional<std::int64_t> reported_end_offset_;
  ErrorCode last_code_ = ErrorCode::none;
  std::int64_t high_watermark_ = -1;

  client::NodeId leader_ = client::no_node;
  std::int32_t current_leader_epoch_ = -1;
  /// The follower that the leader has recommended as closer.
  std::optional<Replica> replica_;
  client::NodeId asked_ = client::no_node;
  client::Backoff backoff_;
};

}  // namespace weir::consumer
