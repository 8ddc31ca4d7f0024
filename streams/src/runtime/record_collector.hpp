#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>

#include "streams/src/runtime/clients.hpp"

namespace weir::streams {

/// Sends what a thread's tasks write. It remembers the first failure and throws it from every later send and flush,
/// so that no commit can follow a lost record, even if a processor catches the exception.
class RecordCollector {
 public:
  struct Changelog {
    TopicPartition partition{};
    /// The end of the store's own unbroken run of delivered records. It stops where anyone else has written to the
    /// partition, because the store lacks those records.
    std::int64_t next_offset = 0;
  };

  /// `abort` ends whatever is blocking.
  RecordCollector(std::unique_ptr<OutputProducer> producer, std::stop_token abort);

  void send(const ProducerRecord& record) { send(record, {}); }

  /// Looked up once between flushes, because the producer takes a lock for it.
  std::int32_t partition_count(std::string_view topic);

  /// The result lives as long as the collector, since deliveries may outlast a task.
  Changelog& open_changelog(const TopicPartition& partition, std::int64_t next_offset);
  void log(Changelog& changelog, std::string_view key, NullableBytes value, Timestamp timestamp);

  /// Returns once everything sent so far has been delivered.
  void flush();

  /// Waits for the outcome of everything sent so far, and forgets a transient failure. For when all uncommitted work
  /// is being discarded.
  void settle();

  const std::optional<Error>& failure() const { return failure_; }
  void throw_if_failed() const;

  Result<void> close(const Wait& wait) { return producer_->close(wait); }

 private:
  void send(const ProducerRecord& record, DeliveryCallback callback);
  void await_deliveries();
  void fail(const Error& error);

  Wait wait_;
  std::optional<Error> failure_;
  std::map<TopicPartition, Changelog> changelogs_;
  std::map<std::string, std::int32_t, std::less<>> partition_counts_;
  std::unique_ptr<OutputProducer> producer_;
};

}  // namespace weir::streams
