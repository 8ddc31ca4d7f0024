#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <ranges>
#include <vector>

#include "protocol/src/buffer.hpp"
#include "testing/src/cluster/base/topic_config.hpp"
#include "testing/src/cluster/log/batch.hpp"
#include "testing/src/cluster/log/producers.hpp"

namespace weir::testing::model {

struct AbortedTransaction {
  std::int64_t producer_id = 0;
  std::int64_t first_offset = 0;
  std::int64_t marker_offset = 0;
  /// Just after its marker. No transaction that is aborted later starts below it.
  std::int64_t stable_end = 0;
};

struct EpochOffset {
  std::int32_t epoch = -1;
  std::int64_t offset = -1;
};

/// Bytes from the start of a batch on. They may end inside another.
struct Slice {
  std::int64_t from = 0;
  std::size_t size = 0;
  /// After the last batch that it touches.
  std::int64_t to = 0;
};

enum class Cleaning {
  /// As a broker does in the background: by whole segments, and only once enough is dirty.
  by_segment,
  /// As if each batch were a segment, and none the active one.
  by_batch,
};

/// One partition's records. All its replicas share it, so its end is the high watermark too.
class Log {
 public:
  using Batches = std::ranges::subrange<std::deque<Batch>::const_iterator>;

  explicit Log(const LogConfig& config) : config_(config) {}

  const LogConfig& config() const { return config_; }
  void configure(const LogConfig& config) { config_ = config; }
  Producers& producers() { return producers_; }

  std::int64_t start() const { return start_; }
  std::int64_t end() const { return end_; }
  /// The last stable offset.
  std::int64_t stable_end() const;

  /// The batch has passed all checks. Returns its first offset.
  std::int64_t append(Batch batch, Timestamp now);
  void append_marker(ProducerEpoch producer, bool commits, std::int32_t coordinator_epoch, Timestamp now);
  /// Requires an offset that is not past the end.
  void delete_before(std::int64_t offset);

  void begin_epoch(std::int32_t number);
  std::int32_t epoch() const { return epochs_.back().epoch; }
  std::int32_t first_epoch() const { return epochs_.front().epoch; }
  /// The latest epoch up to this one, and the offset after it. Both are -1 for one that is yet to come.
  EpochOffset end_of_epoch(std::int32_t wanted) const;

  /// Those that hold an offset from `from` to before `to`, which must not lie inside a batch.
  Batches batches(std::int64_t from, std::int64_t to) const;
  /// If the first batch is larger than `max_bytes`, it is either taken whole or nothing is.
  Slice slice(std::int64_t from, std::int64_t to, std::size_t max_bytes, bool takes_first) const;
  void copy(const Slice& part, protocol::Buffer& out) const;
  std::vector<AbortedTransaction> aborted_in(const Slice& part) const;

  /// Each returns the time of day at which it may find more to do though nothing is written, if there is one.
  std::optional<Timestamp> apply_retention(Cleaning cleaning, Timestamp now);
  std::optional<Timestamp> compact(Cleaning cleaning, Timestamp now, BatchCodec& codec);
  bool has_retention() const;
  bool has_dirty_segments() const;

 private:
  void store(Batch batch, Timestamp now);
  std::int64_t segment_start_of(std::int64_t offset) const;
  bool is_dirty_enough(std::int64_t limit, Timestamp now) const;
  void compact_before(std::int64_t limit, Timestamp now, BatchCodec& codec);

  LogConfig config_;
  std::deque<Batch> batches_;
  std::int64_t start_ = 0;
  std::int64_t end_ = 0;
  std::int64_t size_ = 0;
  Producers producers_;
  /// In the order of their markers.
  std::deque<AbortedTransaction> aborted_;
  /// Where each leader epoch starts.
  std::vector<EpochOffset> epochs_{{0, 0}};

  /// Of every segment but the first. The last one is active.
  std::vector<std::int64_t> segment_starts_;
  std::int64_t active_size_ = 0;
  Timestamp active_since_ = 0;
  /// What lies before it has been compacted.
  std::int64_t clean_end_ = 0;
};

}  // namespace weir::testing::model
