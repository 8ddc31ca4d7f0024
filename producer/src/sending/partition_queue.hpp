#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "client/src/logger.hpp"
#include "client/src/machine/backoff.hpp"
#include "client/src/metadata/cluster.hpp"
#include "producer/src/base/batch.hpp"
#include "producer/src/identity/producer_identity.hpp"
#include "producer/src/sending/produce_exchange.hpp"

namespace weir::producer {

class TransactionManager;

/// The sequence that follows `count` records from `sequence` on. It wraps from 2^31 - 1 to 0.
constexpr std::int32_t advance_sequence(std::int32_t sequence, std::int32_t count) {
  return static_cast<std::int32_t>((std::int64_t{sequence} + count) & 0x7fffffff);
}

/// An encoded batch to halve away from the sender's thread.
struct SplitRequest {
  const Destination* destination = nullptr;
  std::uint64_t ticket = 0;
  protocol::SharedBuffer bytes{};
};

/// One partition's batches from sealing to outcome. It decides which may be sent and under what sequence,
/// and what an answer means for those behind it.
class PartitionQueue {
 public:
  /// What all of a sender's queues share.
  struct Context {
    const ProducerConfig& config;
    /// An idempotent producer has one of these two, and any other has neither.
    ProducerIdentity* identity = nullptr;
    TransactionManager* transactions = nullptr;
    client::Logger logger;
    std::function<void(SplitRequest)> split;
    /// Batches that have their outcome, for the sender to pass on.
    std::vector<BatchPtr> finished{};
    std::atomic<std::int64_t> retries = 0;

    bool is_idempotent() const { return identity || transactions; }
  };

  PartitionQueue(const Destination& destination, Context& context);

  const Destination& destination() const { return destination_; }
  bool empty() const { return entries_.empty(); }
  /// Whether the newest batch has yet to be sent.
  bool has_unsent() const { return !entries_.empty() && entries_.back().stage == Stage::waiting; }
  /// Whether any batch has yet to be sent, or sent again.
  bool has_waiting() const;
  /// Whether `next`, having returned null, will do so until `handle` is called, the leader changes or a batch fails.
  bool needs_only_an_answer(Time now) const;
  bool lacks_producer_id() const { return context_.identity && !producer_id_; }
  /// Whether a request or a split is under way, even one whose batch has expired.
  bool awaits_answer() const { return in_flight_ > 0 || splits_ > 0; }
  /// What its batches have been numbered under, if any have.
  const std::optional<ProducerId>& producer_id() const { return producer_id_; }
  client::NodeId leader() const { return leader_; }
  /// What the last attempt failed with, unless one has succeeded since.
  const std::optional<Error>& last_error() const { return last_error_; }

  void push(BatchPtr batch);
  void follow(const client::Cluster& cluster);

  /// The batch that may go to `leader()` now, or null.
  const Batch* next(Time now);
  /// Numbers the batch that `next` has just returned, and counts it as in flight.
  Attempt start();
  void handle(std::uint64_t ticket, AttemptResult result, Time now);
  void handle(std::uint64_t ticket, Halves halves);

  /// Whether an attempt at one of its batches may have been written.
  bool has_batch_in_doubt() const;
  /// Gives up the batches that have no outcome. Requires no transactions, and that it awaits no answer.
  std::vector<BatchPtr> recall();

  /// When the oldest batch runs out of `delivery.timeout.ms`.
  Time expiry() const;
  Time next_deadline(Time now) const;

  /// Each fails batches for good.
  void fail_expired(Time now, const Error& error);
  void fail_waiting(const Error& error);
  void fail_all(const Error& error);

 private:
  enum class Stage { waiting, in_flight, splitting, done };

  enum class Numbering {
    intact,
    /// A numbered batch has failed. Those behind it that may have been written keep their numbers until the broker
    /// recognises or refuses them: renumbering them sooner could write them twice.
    in_doubt,
    /// The broker refused the oldest batch's number, so it holds none of the batches here.
    refused,
  };

  struct Entry {
    BatchPtr batch;
    Stage stage = Stage::waiting;
    /// Of the last attempt, or 0 before the first.
    std::uint64_t ticket = 0;
    std::optional<std::int32_t> sequence{};
    std::int32_t retries = 0;
    /// Whether nothing was in flight before the last attempt, so that its answer is about this batch alone.
    bool was_sent_first = false;
    bool may_be_written = false;
    /// Whether it is in flight under a number that `leave_out` has since taken back.
    bool has_stale_number = false;
  };

  using Entries = std::deque<Entry>;

  Entries::iterator first_to_send();
  Entries::iterator find(std::uint64_t ticket, Stage stage);
  bool may_join_flight(const Entries::iterator& entry, Time now);
  bool join_transaction();
  void renumber_if_settled();
  void restart_numbering(std::optional<ProducerId> id);
  bool handle_stale_attempt(Entry& entry, const Outcome& outcome);
  void handle_failure(const Entries::iterator& failed, const AttemptResult& result, Time now);
  bool may_commit_without(const Entry& entry) const;
  void leave_out(const Entries::iterator& refused, const Error& error);
  void fail(Entry& entry, const Error& error);
  void release_done();
  static void move_to(Entry& entry, Stage next);

  const Destination& destination_;
  Context& context_;
  Entries entries_;

  std::uint64_t cluster_revision_ = 0;
  Uuid topic_id_;
  client::NodeId leader_ = client::no_node;
  std::int32_t leader_epoch_ = -1;

  /// Counts unanswered attempts, even those whose batch has expired.
  std::int32_t in_flight_ = 0;
  std::int32_t splits_ = 0;
  client::NodeId in_flight_to_ = client::no_node;
  std::uint64_t last_ticket_ = 0;
  client::Backoff backoff_;
  std::optional<Error> last_error_;

  std::optional<ProducerId> producer_id_;
  std::int32_t next_sequence_ = 0;
  Numbering numbering_ = Numbering::intact;
  /// A broker that does not know a producer accepts any sequence from it, so a second batch could overtake a refused
  /// first. Several batches are therefore in flight only for a while after one has been accepted.
  Time known_to_broker_until_{};
};

}  // namespace weir::producer
