#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "client/src/logger.hpp"
#include "client/src/machine/backoff.hpp"
#include "client/src/metadata/coordinator_lookup.hpp"
#include "producer/src/batching/accumulator.hpp"
#include "producer/src/batching/topic_watcher.hpp"
#include "producer/src/identity/transaction_exchange.hpp"

namespace weir::producer {

/// A transactional producer's state and its dealings with coordinators, one request at a time. It decides when the
/// accumulator takes records and when a partition's batches may be sent. The sender polls it, on its own thread.
class TransactionManager {
 public:
  /// Called once with the outcome of a call, perhaps from inside that call.
  using Done = std::function<void(Result<void>)>;

  /// The references outlive the manager.
  TransactionManager(const ProducerConfig& config, Accumulator& accumulator, TopicWatcher& topics,
                     client::Logger logger);

  void init(Done done);
  void begin(const Done& done);
  void send_offsets(Offsets offsets, GroupMetadata group, Done done, Time now);
  void commit(Done done);
  void abort(Done done);
  /// Lets a commit or an abort finish, and aborts an open transaction. Fails if that discards anything.
  void close(Done done) { on_closed_ = std::move(done); }

  /// Notes that a call has refused a record or offsets, so that an open transaction can only abort. Gives the error to
  /// report for that call.
  Error spoil(const Error& refusal);

  bool is_between_transactions() const { return state_ == State::uninitialized || state_ == State::ready; }
  /// Between transactions: makes sure that no later batch is numbered under `used`.
  void retire(ProducerId used) { needs_epoch_ |= used == id_; }
  /// Whether a coordinator has denied knowing a topic or partition since the last call.
  bool take_doubt_of_metadata() { return std::exchange(doubts_metadata_, false); }

  /// Why a coordinator has yet to do what it was asked, if that is known.
  std::optional<Error> obstacle() const;

  /// The id under which batches may go to this partition now, if any.
  std::optional<ProducerId> id_for(const Destination& destination) const;
  /// Notes that a Produce request is going out, and gives the versions that it may have.
  protocol::Versions start_produce();
  /// Notes that a batch has failed for good, and gives the error to report for it.
  Error fail_batch(const Error& error, bool was_numbered);
  /// If set, the batches that are not in flight are to fail with this.
  const std::optional<Error>& batch_refusal() const { return batch_refusal_; }

  /// `is_sender_idle` says that it holds no batch and awaits no answer.
  void poll(Time now, client::Outbox& outbox, bool is_sender_idle);
  Time next_deadline() const { return next_deadline_; }

 private:
  enum class State { uninitialized, initializing, ready, open, committing, abort_only, aborting, failed };

  /// Whether the coordinator knows of the transaction.
  enum class Started { no, perhaps, yes };

  struct OffsetCommit {
    Offsets offsets;
    GroupMetadata group;
    Time expiry;
    Done done;
  };

  /// What lasts for one transaction.
  struct Transaction {
    bool is_empty = true;
    Started started = Started::no;
    /// Under v1: whether sequences have a hole, or a request that went unanswered could still arrive.
    bool spoils_epoch = false;
    std::map<TopicPartition, std::size_t> partitions_to_add{};
    /// By `Destination::index`.
    std::vector<bool> is_added{};
    std::set<std::string> added_groups{};
    std::deque<OffsetCommit> offset_commits{};
  };

  bool expect(State wanted, const Done& done) const;
  Error state_error() const;
  void move_to(State next);
  void finish(const Result<void>& outcome);
  Error fail(const Error& error, Recovery recovery);
  void drop_unsent(const Error& error);

  void take_new_partitions();
  void expire_offsets(Time now);
  void start_closing();
  void finish_closing();
  void send_next(client::Outbox& outbox, bool is_sender_idle);
  void request_epoch(client::Outbox& outbox);
  void add_partitions(client::Outbox& outbox);
  void add_group(const std::string& group_id, client::Outbox& outbox);
  void commit_offsets(const OffsetCommit& commit, client::Outbox& outbox);
  void end_transaction(client::Outbox& outbox);
  void complete_transaction();

  template <class Request>
  void send(client::CoordinatorLookup& coordinator, Request request, client::Outbox& outbox, auto check, auto accept,
            protocol::Version newest = Request::versions.max);
  void note_exchange(protocol::ApiKey api, const client::Exchange& exchange, bool is_answered);
  void note_doubt(protocol::ApiKey api);
  void handle_refusal(protocol::ApiKey api, const Error& error);

  const ProducerConfig& config_;
  Accumulator& accumulator_;
  TopicWatcher& topics_;
  const client::Logger logger_;
  client::CoordinatorLookup coordinator_;
  std::map<std::string, client::CoordinatorLookup> group_coordinators_;

  State state_ = State::uninitialized;
  Transaction transaction_;
  /// What led to `abort_only` or `failed`.
  std::optional<Error> failure_;
  std::optional<Error> batch_refusal_;
  /// For the init, commit or abort under way.
  Done on_finished_;
  Done on_closed_;
  Result<void> close_outcome_;

  ProducerId id_;
  /// Nothing else is sent until InitProducerId has succeeded.
  bool needs_epoch_ = false;
  TransactionProtocol protocol_ = TransactionProtocol::v1;
  TransactionProtocol offered_protocol_ = TransactionProtocol::v1;

  bool is_in_flight_ = false;
  bool doubts_metadata_ = false;
  client::Backoff backoff_;
  std::optional<Error> last_error_;
  Time next_deadline_ = client::never;
};

}  // namespace weir::producer
