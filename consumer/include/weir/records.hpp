#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include <weir/record.hpp>
#include <weir/topic_partition.hpp>

namespace weir {

/// One partition's share of a poll, in offset order. Its references live as long as the `Records`.
struct PartitionRecords {
  const TopicPartition& partition;
  /// Empty if the position moved only over transaction markers or removed records.
  std::span<const RecordView> records;
  /// The consumer's position after these records, and its leader epoch.
  std::int64_t next_offset;
  std::int32_t leader_epoch;
};

namespace detail {
class RecordsStorage;
struct RecycleStorage {
  void operator()(RecordsStorage* storage) const noexcept;
};
}  // namespace detail

/// What one poll returned. It owns the bytes behind its records, so their views stay valid for as long as it lives:
/// across polls and moves, on another thread, and after the consumer has closed. It cannot be copied, and a move leaves
/// it empty. Several threads may read it at once.
///
/// Destroying it says that its records are processed, unless an exception does so. Automatic commits wait for that.
class Records {
 public:
  Records() = default;

  const RecordView* begin() const { return all().data(); }
  const RecordView* end() const { return begin() + size(); }
  std::size_t size() const { return all().size(); }
  bool empty() const { return size() == 0; }
  /// Requires `index < size()`, which is not checked.
  const RecordView& operator[](std::size_t index) const { return all()[index]; }

  /// The same records by partition. Each partition appears at most once.
  std::span<const PartitionRecords> partitions() const;

  /// What to commit once all these records are processed. It can have entries although `empty()` is true, because
  /// positions also move over transaction markers.
  Offsets next_offsets() const;

 private:
  friend detail::RecordsStorage;

  std::span<const RecordView> all() const { return storage_ ? records_ : std::span<const RecordView>(); }

  std::unique_ptr<detail::RecordsStorage, detail::RecycleStorage> storage_;
  std::span<const RecordView> records_;
};

}  // namespace weir
