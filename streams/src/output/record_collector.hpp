#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include <weir/streams/detail/store/store_spec.hpp>

#include "streams/src/ports/clients.hpp"

namespace weir::streams {

/// Whether the error says that a transaction was taken from its thread, by the group or by the coordinator.
bool means_transaction_lost(const Error& error);

/// Whether the error is the fault of the one record, so that others may still be written.
bool concerns_only_the_record(const Error& error);

/// Sends and commits what a thread's tasks write, under exactly-once in one transaction. It remembers the first
/// failure and throws it from every later send, flush and commit, so that no commit can follow a lost record, even if
/// a processor catches the exception. A failure that going back to the last commit may cure has `Recovery::retry`.
class RecordCollector {
 public:
  /// It hears of its records' deliveries, a batch at a time.
  struct Changelog final : weir::detail::BatchObserver {
    void on_delivery(const Delivery& first, std::int32_t record_count) override;
    /// `store` must outlive it.
    void write_like(const detail::StoreSpec& store);

    RecordCollector* collector = nullptr;
    TopicPartition partition{};
    /// The store has all that is committed before this offset. Without transactions it stops where anyone else has
    /// written to the partition. With them, what lies between the store's own records is markers or aborted.
    std::int64_t next_offset = 0;
    /// For each record that has a value, and no headers of its own.
    std::vector<HeaderView> headers{};
    /// Whether the headers that are packed into a value become those of its record.
    bool unpacks_headers = false;
    /// One past the last record that has been delivered since it was opened, or 0.
    std::int64_t delivered_end = 0;
  };

  using OpenProducer = std::function<Result<std::unique_ptr<OutputProducer>>()>;

  /// `abort` ends whatever is blocking. Throws if the producer cannot be opened.
  RecordCollector(OpenProducer open, bool transactional, std::stop_token abort);

  bool is_transactional() const { return transactional_; }
  bool is_in_transaction() const { return in_transaction_; }

  /// Without transactions, nothing else keeps a thread that has lost its tasks from writing.
  void write_under(const std::shared_ptr<const detail::Lease>& lease) { producer_->write_under(lease); }

  /// Must succeed before the first send and after each `settle()`. It fences the thread's earlier producers, in this
  /// process or a dead one, and returns once their transaction has an outcome.
  Result<void> prepare(const Wait& wait);
  bool is_prepared() const { return prepared_ || !transactional_; }

  void send(const ProducerRecord& record);

  /// As `send`, but an error that `concerns_only_the_record` is returned and not remembered. A callback must pass any
  /// failure that it does not deal with to `fail`.
  Result<void> try_send(const ProducerRecord& record, DeliveryCallback callback);

  /// Looked up once between flushes, because the producer takes a lock for it.
  std::int32_t partition_count(std::string_view topic);

  /// The result lives as long as the collector, since deliveries may outlast a task.
  Changelog& open_changelog(const TopicPartition& partition, std::int64_t next_offset);
  const Changelog& changelog(const TopicPartition& partition) const { return changelogs_.at(partition); }
  void log(Changelog& changelog, std::string_view key, NullableBytes value, Timestamp timestamp,
           std::span<const HeaderView> headers = {});

  /// Returns once everything sent so far has been delivered.
  void flush();

  /// Commits the offsets of `consumer`, after a flush. Without transactions, the group's refusal is returned and the
  /// commit may be tried again. With them every failure is thrown, and may mean that the outcome is unknown.
  Result<void> commit(const Offsets& offsets, InputConsumer& consumer);

  /// For when all uncommitted work is being discarded. It waits for the outcome of everything sent so far, or aborts
  /// the transaction, and forgets a transient failure.
  void settle();

  /// Remembers that a record could not be written.
  void fail(const Error& error);
  /// Remembers a failure elsewhere, after which the thread must commit nothing.
  void doom(const Error& error);

  const std::optional<Error>& failure() const { return failure_; }
  void throw_if_failed() const;

  Result<void> close(const Wait& wait);

 private:
  void check_earlier(const Error& error);
  void begin_transaction();
  void await_deliveries();
  void drop_producer();
  void remember(const Error& error);
  void check(const Result<void>& outcome, const char* context);

  OpenProducer open_;
  bool transactional_;
  Wait wait_;
  bool prepared_ = false;
  bool in_transaction_ = false;
  std::optional<Error> failure_;
  std::map<TopicPartition, Changelog> changelogs_;
  std::map<std::string, std::int32_t, std::less<>> partition_counts_;
  std::vector<HeaderView> unpacked_headers_;
  /// Null from the end of a failed transaction to the next `prepare()`.
  std::unique_ptr<OutputProducer> producer_;
};

}  // namespace weir::streams
