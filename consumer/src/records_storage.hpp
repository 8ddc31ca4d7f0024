#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <weir/detail/process_local.hpp>
#include <weir/records.hpp>

#include "consumer/src/fetch/messages.hpp"
#include "consumer/src/footprint.hpp"
#include "consumer/src/loans.hpp"
#include "protocol/src/buffer.hpp"
#include "protocol/src/spares.hpp"

namespace weir::detail {

/// What is behind a `Records`: its views, and the owners of the bytes that they point into. It returns to its pool
/// with its capacity, so a poll in steady state allocates nothing.
class RecordsStorage {
 public:
  /// Thread-safe, since a `Records` may die anywhere.
  class Pool : public std::enable_shared_from_this<Pool> {
   public:
    std::unique_ptr<RecordsStorage> take();
    void put(std::unique_ptr<RecordsStorage> storage);

   private:
    // Each weighs as much as its views, within these bounds: the pool keeps 16 small ones, or 4 of any size.
    static constexpr std::size_t min_weight = 256;
    static constexpr std::size_t max_weight = 1024;

    std::mutex mutex_;
    protocol::Spares<std::unique_ptr<RecordsStorage>> idle_{4 * max_weight};
  };

  std::size_t size() const { return size_; }

  /// Room for `count` more views, of which `commit` adds the first few.
  std::span<RecordView> prepare(std::size_t count);
  void commit(std::size_t count) { size_ += count; }

  /// Keeps bytes that the views point into. Returns whether they were not just kept already.
  bool keep(const protocol::SharedBuffer& buffer);

  /// Whether the last share is this partition's, so that more of its records may follow.
  bool ends_with(const TopicPartition* partition) const {
    return !shares_.empty() && shares_.back().partition.get() == partition;
  }
  /// Counts the views since the last call as this partition's.
  void end_share(const std::shared_ptr<const TopicPartition>& partition, const consumer::FetchPosition& position);
  bool has_shares() const { return !shares_.empty(); }

  static Records seal(std::unique_ptr<RecordsStorage> storage);
  std::span<const PartitionRecords> partitions() const { return partitions_; }
  static consumer::Footprint footprint_of(const Records& records);
  /// Has `loans` count these records as unfinished until they are destroyed.
  static void lend(Records& records, const std::shared_ptr<consumer::Loans>& loans);

 private:
  friend RecycleStorage;

  struct Share {
    std::shared_ptr<const TopicPartition> partition;
    std::size_t end;
    consumer::FetchPosition position;
  };

  /// Only the first `size_` are in use.
  std::vector<RecordView> views_;
  std::size_t size_ = 0;
  std::vector<Share> shares_;
  std::vector<PartitionRecords> partitions_;
  std::vector<protocol::SharedBuffer> buffers_;
  std::vector<consumer::Unfinished> stretches_;
  std::optional<consumer::Loans::Loan> loan_;
  std::weak_ptr<Pool> home_;
  Birthplace birthplace_;
};

}  // namespace weir::detail
