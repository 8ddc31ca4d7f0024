#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <weir/records.hpp>
#include <weir/streams/detail/graph/endpoints.hpp>

#include "streams/src/operators/time/timestamp_ceiling.hpp"
#include "streams/src/task/queue_memory.hpp"

namespace weir::streams {

/// A record that has left its queue. It is valid until that queue is next changed.
struct TakenRecord {
  const RecordView& raw;
  Timestamp timestamp;
  detail::SourceSlot& typed;
};

/// The fetched records of one input partition, in order. It borrows from a few polls while the thread has room for
/// them, and copies the other records. It deserializes only the head. A head that cannot be read goes to the source's
/// supervisor.
class RecordQueue {
 public:
  /// Without a ceiling, it takes timestamps from the future too.
  RecordQueue(TopicPartition partition, detail::SourceNode& source, TimestampCeiling* ceiling);

  const TopicPartition& partition() const { return partition_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  /// Roughly what the records take, without the rest of the polls that they came in.
  std::size_t bytes() const { return bytes_; }

  /// `loan` keeps the records valid. If it is null, they are copied into `memory`.
  void add(const PartitionRecords& records, const std::shared_ptr<const void>& loan, QueueMemory& memory);
  /// Drops the last records until it has no more than this, but never those near the head. If it drops any, it returns
  /// where the consumer has to go on.
  std::optional<OffsetAndMetadata> cut_to(std::size_t most_bytes);

  /// These three require a head.
  Timestamp head_timestamp() const { return head_timestamp_; }
  std::int64_t head_offset() const { return head().offset; }
  TakenRecord take() {
    std::swap(head_slot_, taken_slot_);
    const TakenRecord taken{head(), head_timestamp_, *taken_slot_};
    raise_partition_time(taken.timestamp);
    pop();
    load_head();
    return taken;
  }

  /// The record so many places behind the head. Null if there is none, or if it is not quick to find.
  const RecordView* peek(std::size_t places) const {
    if (places < front_.size()) return &front_[places];
    places -= front_.size();
    return runs_.size() > 1 && places < runs_[1].records.size() ? &runs_[1].records[places] : nullptr;
  }

  /// Lets go of the memory behind the records that were taken.
  void release() { spent_.clear(); }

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
    std::size_t bytes;
  };

  const RecordView& head() const { return front_.front(); }
  void push(Run run);
  void pop() {
    --size_;
    front_ = front_.subspan(1);
    if (front_.empty()) pop_run();
  }
  void pop_run();
  void load_head();

  TopicPartition partition_;
  detail::SourceNode* source_;
  TimestampCeiling* ceiling_;
  std::deque<Run> runs_;
  /// What is left of the first run.
  std::span<const RecordView> front_;
  std::size_t size_ = 0;
  std::size_t bytes_ = 0;
  std::optional<OffsetAndMetadata> position_;
  Timestamp partition_time_ = no_timestamp;

  Timestamp head_timestamp_ = no_timestamp;
  std::unique_ptr<detail::SourceSlot> head_slot_;
  std::unique_ptr<detail::SourceSlot> taken_slot_;
  /// The owners of the runs that have ended since the last `release()`.
  std::vector<std::shared_ptr<const void>> spent_;
};

}  // namespace weir::streams
