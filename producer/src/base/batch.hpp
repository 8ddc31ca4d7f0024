#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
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
    if (runs_.empty() || runs_.back().end != index) runs_.push_back({index, index});
    ++runs_.back().end;
  }
  bool contains(std::int32_t index) const;

 private:
  struct Run {
    std::int32_t begin = 0;
    std::int32_t end = 0;
  };

  std::vector<Run> runs_;
};

struct PendingCallback {
  DeliveryCallback callback{};
  Timestamp timestamp = no_timestamp;
  /// The record's place in its batch.
  std::int32_t index = 0;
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
  DestinationPtr destination{};
  /// When the first record came. Lingering and the delivery timeout count from here.
  Time created{};
  /// Its share of `buffer.memory`.
  std::size_t reserved_bytes = 0;
  /// Which flushes wait for it; see `DeliveryQueue::expect`.
  std::uint64_t flush_round = 0;
  std::int32_t record_count = 0;
  /// Holds the records until `encode`.
  protocol::BatchBuilder builder{};
  /// The batch as it is sent, after `encode`. A request keeps these bytes alive even if the batch expires.
  std::shared_ptr<protocol::Buffer> bytes{};
  /// In record order, and only for the records that have one.
  std::vector<PendingCallback> callbacks{};
  /// The records whose partition the application chose.
  RecordSet placed_by_caller{};
  Outcome outcome{};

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
