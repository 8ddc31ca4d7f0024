#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include <weir/detail/process_local.hpp>
#include <weir/producer_config.hpp>
#include <weir/record.hpp>
#include <weir/result.hpp>
#include <weir/topic_partition.hpp>
#include <weir/wait.hpp>

namespace weir {

// In <weir/metrics.hpp>.
struct Metrics;

namespace detail {
class BatchObserver;
class Lease;
}  // namespace detail

/// Whether a record is in the log.
enum class Persistence {
  persisted,      ///< The broker acknowledged it.
  not_persisted,  ///< No attempt can have written it, so it is safe to send again.
  unknown,        ///< An attempt may have written it. With acks=0, every success ends so.
};

/// How one record's delivery ended. Valid only during the callback.
struct Delivery {
  std::string_view topic{};
  std::int32_t partition = -1;
  /// -1 after a failure, with acks=0, and where the broker recognised a duplicate but gave no offset.
  std::int64_t offset = -1;
  Timestamp timestamp = no_timestamp;
  Persistence persistence = Persistence::unknown;
  /// Null if the record was delivered.
  const Error* error = nullptr;
};

/// Runs exactly once, inside a later `send()`, `poll()`, `flush()`, `close()` or blocking transaction call, on the
/// thread that made that call, and in offset order within a partition. Of those it may call only `send()`.
/// Callbacks never overlap. If one throws, the next `poll()`, `flush()` or `close()` fails with `callback_failed`.
using DeliveryCallback = std::function<void(const Delivery&)>;

/// A `DeliveryCallback` for a `send()` of many records. `index` is the record's place in what that call was given.
using IndexedDeliveryCallback = std::function<void(std::size_t index, const Delivery&)>;

/// How far a `send()` of many records got.
struct [[nodiscard]] Queued {
  /// The first so many records are queued, and no other is.
  std::size_t count = 0;
  /// Success if that is all of them. Otherwise what a `send()` of the record at `count` would have returned.
  Result<void> result{};
};

/// Writes records in batches, by default idempotently. Any number of threads may use one producer at once,
/// but all their calls must have returned before it is moved or destroyed. In a child of `fork()`, the calls of a
/// producer that the parent opened fail with `closed`, and its destructor does nothing.
///
/// When a record that has no callback fails, the next `send()` or `poll()` returns that failure, and so does the next
/// `flush()` or `close()`. Unlike the call's own errors, it names a partition.
class Producer {
 public:
  /// Checks the config and starts the threads. It does not wait for a broker.
  static Result<Producer> open(const ProducerConfig& config);

  /// A producer that was moved from answers `closed`. Assignment ends the old one as the destructor does.
  Producer(Producer&&) noexcept;
  Producer& operator=(Producer&&) noexcept;
  /// Waits as `close()` does, but only for a second while an exception unwinds the stack. It runs no callback, and logs
  /// what fails as an error. Call `close()` to learn the outcome, or `abandon()` not to wait.
  ~Producer();

  /// Queues a record. Blocks, by default for at most `max.block.ms`, while the topic's partitions are unknown or
  /// `buffer.memory` is full. A caller that is megabytes ahead of brokers which keep up also waits for them, briefly.
  /// After an error the record is not queued and the callback does not run, and an open transaction can only abort,
  /// except as `commit_despite_refusals` allows.
  Result<void> send(const ProducerRecord& record, DeliveryCallback callback = {}, const Wait& wait = {});

  /// Queues records in order, as a `send()` of each would, but for much less CPU time. It stops at the first that it
  /// cannot queue. The callback runs once for each queued record, perhaps before this returns. A timeout limits the
  /// whole call; without one, each record may block for `max.block.ms`. Other threads' records may come in between.
  Queued send(std::span<const ProducerRecord> records, IndexedDeliveryCallback callback = {}, const Wait& wait = {});

  /// Runs the callbacks of finished deliveries, waiting for the first if there is none. Returns how many ran,
  /// which is 0 after a timeout. A wait without a timeout has no limit.
  Result<std::size_t> poll(const Wait& wait = {});

  /// Sends everything queued so far and waits for its outcome, by default until `delivery.timeout.ms` decides it.
  /// Returns the first failure since the last flush among records that had no callback, so none is lost unheard.
  Result<void> flush(const Wait& wait = {});

  /// Blocks, by default for at most `max.block.ms`, only while the topic is unknown. It never creates the topic.
  Result<std::int32_t> partition_count(std::string_view topic, const Wait& wait = {});
  /// The same on behalf of a record that is about to be sent, so a broker that creates topics on demand creates it.
  Result<std::int32_t> prepare_topic(std::string_view topic, const Wait& wait = {});

  /// Waits for no broker. It also works inside a callback, and after `close()`.
  Metrics metrics() const;

  /// For Streams: records leave only while `Consumer::lease()` is held. They wait while it has lapsed, and fail with
  /// `unknown_member_id` once it has ended.
  void write_under(std::shared_ptr<const detail::Lease> lease);
  /// For Streams: a `send()` whose outcome goes to `observer`, once for a whole batch. That must outlive the producer.
  Result<void> send_observed(const ProducerRecord& record, detail::BatchObserver& observer, const Wait& wait);

  // Transactions need a `transactional_id`, and such a producer sends only inside one. The calls that take a `Wait`
  // block by default for at most `max.block.ms`. After an error, `Error::recovery()` says how to go on:
  //  - `retry`: the wait ended but the work goes on. An init, commit or abort must be called again, and nothing else
  //    but `close()` is allowed until it has returned its outcome.
  //  - `abort_transaction`: call `abort_transaction()`, and the producer can begin another.
  //  - `fatal`: close the producer. Only `illegal_state`, and a record that `commit_despite_refusals` leaves out,
  //    leave it as it was.
  // A producer has one transaction at a time, whichever threads send. A `send()` that races with a commit or abort may
  // be refused with `illegal_state`, so finish the sends first.

  /// Fences earlier producers with this id and settles their open transaction. Call it once, first.
  Result<void> init_transactions(const Wait& wait = {});
  /// Waits for no broker.
  Result<void> begin_transaction();
  /// Has the group's offsets committed if and when the transaction is. Pass the consumer's current
  /// `group_metadata()`, by which the group refuses a member that has lost its partitions. An offset's metadata may
  /// take 4,096 bytes. If the offsets are refused, the transaction can only abort.
  Result<void> send_offsets_to_transaction(const Offsets& offsets, const GroupMetadata& group, const Wait& wait = {});
  /// Delivers the transaction's records, runs their callbacks and commits. One failed delivery makes it fail,
  /// except as `commit_despite_refusals` allows.
  Result<void> commit_transaction(const Wait& wait = {});
  /// Fails the records that are unsent with `transaction_aborted`, and aborts. It does not rewind any consumer.
  Result<void> abort_transaction(const Wait& wait = {});

  /// Flushes, fails whatever is still open when the wait ends, and stops. Later calls fail with `closed`, but
  /// another `close()` succeeds and does nothing.
  /// A transactional producer instead finishes a commit or abort that is under way, by default for at most
  /// `max.block.ms`. It aborts an open transaction, and fails with `transaction_aborted` unless that was empty.
  Result<void> close(const Wait& wait = {});

  /// Closes without waiting or running a callback, and logs how many records that drops. An open transaction is left
  /// for its coordinator to abort. Like `close()`, it cannot be called from a callback.
  void abandon();

 private:
  class Impl;
  explicit Producer(std::unique_ptr<Impl> impl);

  detail::ProcessLocal<Impl> impl_;
};

}  // namespace weir
