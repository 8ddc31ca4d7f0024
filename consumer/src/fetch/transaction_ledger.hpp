#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "consumer/src/fetch/aborted_transactions.hpp"
#include "protocol/src/messages/fetch.hpp"
#include "protocol/src/records/batch_cursor.hpp"

namespace weir::consumer {

/// What is known of the transactions in a stretch of one partition, whose batches it is shown once each, in order.
///
/// Only a commit marker commits a transaction. A broker's list of aborted ones can be incomplete, so it is believed
/// only for what it does list.
class TransactionLedger {
 public:
  void note_records(const protocol::BatchHeader& batch);
  /// `type` is empty if compaction has removed the marker, which it does only after all of the transaction's records.
  void note_marker(const protocol::BatchHeader& batch, std::optional<protocol::ControlType> type);
  /// Takes the list of the answer that was noted last. It spares a large transaction the wait for its abort marker.
  void note_listed(std::span<const protocol::FetchResponse::AbortedTransaction> aborted);

  /// The offset of the first batch that is not known to be committed or aborted.
  std::optional<std::int64_t> first_undecided() const;

  /// The spans that reach from the `end` of the previous call into the offsets below this one.
  std::vector<AbortedSpan> take_aborted(std::int64_t end);

 private:
  /// A transaction whose marker is still to come.
  struct Open {
    std::int64_t first_offset = 0;
    std::int64_t last_offset = 0;
    /// Empty if the broker has listed all that was seen of it as aborted.
    std::optional<std::int64_t> undecided_from{};
  };

  void mark_aborted(std::int64_t producer_id, Open& transaction);

  /// By producer id.
  absl::flat_hash_map<std::int64_t, Open> open_;
  /// By first offset.
  std::map<std::int64_t, AbortedSpan> aborted_;
};

}  // namespace weir::consumer
