#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/consumer_config.hpp>

#include "client/src/machine/backoff.hpp"
#include "client/src/metadata/metadata_source.hpp"
#include "consumer/src/fetch/fetch_session.hpp"
#include "consumer/src/fetch/marker_gate.hpp"
#include "consumer/src/fetch/messages.hpp"

namespace weir::consumer {

/// The Fetcher's run ahead of the application on one partition: where to fetch next, from whom, and what an answer
/// means for that.
class PartitionRun {
 public:
  /// What comes with all the answers of one response.
  struct Response {
    client::NodeId node;
    std::shared_ptr<const HeldFrame> frame;
    protocol::BatchReader& marker_reader;
    client::MetadataSource& metadata;
    client::Time now;
  };

  /// `target` must have a position.
  PartitionRun(const FetchTarget& target, const ConsumerConfig& config, client::Time now);

  const TopicPartition& partition() const { return partition_; }
  RunId id() const { return id_; }
  /// The end of what it has put into the FIFO.
  std::int64_t offset() const { return gate_.released().offset; }
  MarkerGate& gate() { return gate_; }

  void set_paused(bool paused, client::Time now);
  std::optional<client::Time> paused_since() const { return paused_since_; }

  /// How many of its answers with records are in the FIFO.
  int buffered() const { return buffered_; }
  void note_drained() { --buffered_; }

  /// Takes in new metadata. Returns the end of the run if the topic has been created again.
  std::optional<CompletedFetch> locate(const client::Cluster& cluster);

  /// The broker to ask, or `no_node` if there is none or the run has ended.
  client::NodeId source(client::Time now) const;
  bool lacks_leader() const { return !has_ended_ && leader_ == client::no_node; }
  /// When it may be asked again after an error.
  client::Time ready_at() const { return backoff_.ready_at(); }
  /// Whether it waits for a marker that a `read_committed` fetch would not show, beyond the last stable offset.
  /// Compaction can leave a gap before that offset, which shows as an answer without records.
  bool needs_unstable_records() const {
    return gate_.undecided() && (gate_.next_to_fetch().offset >= last_stable_offset_ || !got_records_);
  }

  /// Whether the latest answer has shown records that are yet to be fetched.
  bool has_backlog() const {
    return last_code_ == ErrorCode::none && reported_end_offset_ > gate_.next_to_fetch().offset;
  }

  /// The broker that a request for this partition is under way to.
  client::NodeId asked() const { return asked_; }
  /// Returns what to ask for.
  FetchSession::Entry ask(client::NodeId node);
  void note_request_ended() { asked_ = client::no_node; }

  /// Adds to `out` what the application's thread needs to hear of the answer, if anything.
  void handle(const protocol::FetchResponse::Partition& answer, const Response& response,
              std::vector<CompletedFetch>& out);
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

  std::optional<CompletedFetch> handle_error(ErrorCode code, const Response& response);
  std::optional<CompletedFetch> handle_divergence(std::int64_t common_end, client::NodeId node);
  void handle_records(const protocol::FetchResponse::Partition& answer, const Response& response,
                      std::vector<CompletedFetch>& out);
  Result<void> check_marker_exists();
  /// A verdict on the offset that was asked for says nothing of the position, if that lies before it.
  bool starts_over_if_ahead();

  const ConsumerConfig* config_;
  TopicPartition partition_;
  RunId id_;
  /// Zero until known.
  Uuid topic_id_;
  MarkerGate gate_;
  /// The start of a transaction for which the log has once been read to its end in vain.
  std::optional<std::int64_t> without_marker_;
  std::optional<client::Time> paused_since_;
  int buffered_ = 0;
  bool has_ended_ = false;
  std::optional<std::int64_t> reported_end_offset_;
  ErrorCode last_code_ = ErrorCode::none;
  std::int64_t high_watermark_ = -1;
  std::int64_t last_stable_offset_ = -1;
  /// The end of the records that it has let through, which may be beyond the last stable offset that it knows.
  std::int64_t passed_end_ = -1;

  client::NodeId leader_ = client::no_node;
  std::int32_t current_leader_epoch_ = -1;
  /// The follower that the leader has recommended as closer.
  std::optional<Replica> replica_;
  client::NodeId asked_ = client::no_node;
  std::int64_t asked_offset_ = 0;
  /// From the latest request.
  bool got_records_ = false;
  client::Backoff backoff_;
};

}  // namespace weir::consumer
