#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <weir/producer.hpp>

#include "client/src/time.hpp"
#include "protocol/src/buffer.hpp"
#include "protocol/src/records/batch_builder.hpp"

namespace weir::producer {

using client::Time;

/// A partition that records have been sent to. It is immutable, and is kept by its batches and, until the topic is
/// forgotten, by the accumulator.
struct Destination {
  TopicPartition partition{};
  /// Counts the producer's destinations from 0, so that they are found without hashing. A forgotten one's is used
  /// again.
  std::size_t index = 0;
};

using DestinationPtr = std::shared_ptr<const Destination>;

/// Some of a batch's records, by their places in it. A run of any length takes one entry.
class RecordSet {
 public:
  /// In rising order.
  void add(std::int32_t index) {
    if (last_.end != index) {
      if (last_.begin != last_.end) earlier_.push_back(last_);
      last_.begin = index;
    }
    last_.end = index + 1;
  }
  bool contains(std::int32_t index) const;

 private:
  struct Run {
    std::int32_t begin = 0;
    std::int32_t end = 0;
  };

  Run last_;
  std::vector<Run> earlier_;
};

struct PendingCallback {
  DeliveryCallback callback{};
  Timestamp timestamp = no_timestamp;
  /// The record's place in its batch.
  std::int32_t index = 0;
};

/// The callback of one `send()` of many records. The delivery queue owns it.
struct SharedCallback {
  SharedCallback(IndexedDeliveryCallback function, std::size_t user_count)
      : callback(std::move(function)), users(user_count) {}

  IndexedDeliveryCallback callback;
  /// The call itself, and its records that are still to be reported.
  std::atomic<std::size_t> users;
  std::list<SharedCallback>::iterator self;
};

struct PendingShare {
  SharedCallback* shared = nullptr;
  Timestamp timestamp = no_timestamp;
  /// The record's place in its batch, and in its call.
  std::int32_t index = 0;
  std::uint32_t index_in_call = 0;
};

/// Who is to hear of a record. At most one pointer is set.
struct Listener {
  /// Not empty. It is moved from once the record is appended.
  DeliveryCallback* callback = nullptr;
  SharedCallback* shared = nullptr;
  std::uint32_t index_in_call = 0;
  detail::BatchObserver* observer = nullptr;
};

struct Outcome {
  std::int64_t base_offset = -1;
  Timestamp log_append_time = no_timestamp;
  Persistence persistence = Persistence::unknown;
  std::optional<Error> error{};
};

/// Records on their way to one partition. It has one owner at a time: the accumulator, the compression thread,
/// the sender and at last the delivery queue.
struct Batch {
  // What each append touches comes first, so that it takes few cache lines.

  /// Holds the records until `encode`.
  protocol::BatchBuilder builder{};
  /// Its share of `buffer.memory`.
  std::size_t reserved_bytes = 0;
  std::int32_t record_count = 0;
  /// Hears of all its records, if it is not null.
  detail::BatchObserver* observer = nullptr;
  /// These two are in record order, and only for the records that have one.
  std::vector<PendingShare> shares{};
  std::vector<PendingCallback> callbacks{};
  /// The records whose partition the application chose.
  RecordSet placed_by_caller{};

  DestinationPtr destination{};
  /// When the first record came. Lingering and the delivery timeout count from here.
  Time created{};
  /// Which flushes wait for it; see `DeliveryQueue::expect`.
  std::uint64_t flush_round = 0;
  /// From `Backlog::add`, or 0.
  std::uint64_t backlog_ticket = 0;
  /// The batch as it is sent, after `encode`. A request keeps these bytes alive even if the batch expires.
  std::shared_ptr<protocol::Buffer> bytes{};
  Outcome outcome{};

  /// How many of its records somebody will hear of.
  std::int64_t heard_count() const { return observer ? record_count : std::ssize(callbacks) + std::ssize(shares); }
  /// What it holds for them.
  std::size_t listener_bytes() const {
    return callbacks.size() * sizeof(PendingCallback) + shares.size() * sizeof(PendingShare) +
           (observer ? sizeof(Batch) : 0);
  }

  void encode(Compression compression, protocol::Compressor& compressor);
};

using BatchPtr = std::unique_ptr<Batch>;

/// The records of one encoded batch as two.
struct Halves {
  std::shared_ptr<protocol::Buffer> first{};
  std::shared_ptr<protocol::Buffer> second{};
  std::int32_t first_count = 0;
};

/// Requires a batch of at least two records that this producer has sent. The halves keep its codec.
Halves halve(const protocol::Buffer& bytes, protocol::Compressor& compressor);

/// Takes the first half out of `batch`, with its callbacks. The reserved memory stays with the second.
BatchPtr split_off_first(Batch& batch, Halves halves);

/// Shares an encoded batch out among `partitions`, which are all of its topic's, as if its records were sent now. The
/// parts keep its age and codec, and take over its callbacks and memory. Records that the application placed stay on
/// their partition, even if that is not among `partitions`.
std::vector<BatchPtr> repartition(Batch& batch, std::span<const DestinationPtr> partitions, Partitioner partitioner,
                                  protocol::Compressor& compressor);

}  // namespace weir::producer
