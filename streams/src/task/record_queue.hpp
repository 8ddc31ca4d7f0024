#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>

#include <weir/records.hpp>
#include <weir/streams/detail/graph/endpoints.hpp>

#include "streams/src/operators/time/timestamp_ceiling.hpp"

namespace weir::streams {

/// A record that has left its queue. It is valid until that queue's next `take()` or `release()`.
struct TakenRecord {
  const RecordView& raw;
  Timestamp timestamp;
  detail::SourceSlot& typed;
};

/// The fetched records of one input partition, in order. It holds a few whole polls, and copies only the records
/// that pile up behind those. It deserializes only the head. A head that cannot be read goes to the source's
/// supervisor.
class RecordQueue {
 public:
  /// Without a ceiling, it takes timestamps from the future too.
  RecordQueue(TopicPartition partition, detail::SourceNode& source, TimestampCeiling* ceiling);

  const TopicPartition& partition() const { return partition_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  /// `owner` keeps the records valid.
  void add(const PartitionRecords& records, const std::shared_ptr<const void>& owner);

  /// These three require a head.
  Timestamp head_timestamp() const { return head_timestamp_; }
  std::int64_t head_offset() const { return head().offset; }
  TakenRecord take();

  /// Lets go of the memory behind the record that was taken last.
  void release() { taken_owner_.reset(); }

  /// The highest timestamp taken.
  Timestamp partition_time() const { return partition_time_; }
  void raise_partition_time(Timestamp time) { partition_time_ = std::max(partition_time_, time); }

  /// Where the next owner would have to start: at the head, or else at the consumer's position, which is past any
  /// transaction markers. Empty if the consumer has delivered nothing yet.
  std::optional<OffsetAndMetadata> resume_point() const;

  /// The offset after all that it has been given.
  std::int64_t end_offset() const { return position_ ? position_->offset : 0; }

 private:
  struct Run {
    std::shared_ptr<const void> owner;
    /// Never empty.
    std::span<const RecordView> records;
  };

  const RecordView& head() const { return runs_.front().records.front(); }
  void pop();
  void load_head();

  TopicPartition partition_;
  detail::SourceNode* source_;
  TimestampCeiling* ceiling_;
  std::deque<Run> runs_;
  std::size_t size_ = 0;
  std::optional<OffsetAndMetadata> position_;
  Timestamp partition_time_ = no_timestamp;

  Timestamp head_timestamp_ = no_timestamp;
  std::unique_ptr<detail::SourceSlot> head_slot_;
  std::unique_ptr<detail::SourceSlot> taken_slot_;
  std::shared_ptr<const void> taken_owner_;
};

}  // namespace weir::streams
