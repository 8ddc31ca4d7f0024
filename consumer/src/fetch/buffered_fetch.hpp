#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "consumer/src/fetch/aborted_transactions.hpp"
#include "consumer/src/fetch/messages.hpp"
#include "consumer/src/records_storage.hpp"
#include "consumer/src/subscription_state.hpp"
#include "protocol/src/records/batch_reader.hpp"

namespace weir::consumer {

/// What is left for one poll to take.
struct PollBudget {
  std::size_t records = 0;
  /// No further batch is opened once this is used up.
  std::int64_t unpacked_bytes = 0;

  bool is_spent() const { return records == 0 || unpacked_bytes <= 0; }
};

/// A completed fetch in the FIFO, and how far it has been read. It checks and unpacks one batch at a time.
class BufferedFetch {
 public:
  explicit BufferedFetch(CompletedFetch fetch);

  const CompletedFetch& fetch() const { return fetch_; }
  /// Owns the unread batches. Null if there never were any.
  const protocol::SharedBuffer& frame() const { return fetch_.frame; }
  std::size_t unread_bytes() const { return fetch_.records.size(); }
  std::size_t unpacked_bytes() const { return batch_ && batch_->buffer() ? batch_->buffer()->size() : 0; }

  /// Adds the next records to `out` and moves the partition's position past them. On failure the records before the
  /// bad data have been added, and the position is at it.
  Result<void> read(protocol::BatchReader& reader, AssignedPartition& partition, PollBudget& budget,
                    detail::RecordsStorage& out);

  /// Moves the unread batches to a frame of their own.
  void copy_out();

 private:
  void pass_batch(const protocol::BatchHeader& header, FetchPosition& position);
  Result<void> read_batch(AssignedPartition& partition, PollBudget& budget, detail::RecordsStorage& out);

  /// Its records start at the open batch, or else at the next.
  CompletedFetch fetch_;
  std::optional<protocol::BatchCursor> batch_;
  std::int64_t previous_batch_end_ = 0;
  AbortedTransactions aborted_;
};

}  // namespace weir::consumer
