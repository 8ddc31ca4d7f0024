#include "consumer/src/fetch/transaction_ledger.hpp"

#include <iterator>
#include <utility>

namespace weir::consumer {

void TransactionLedger::note_records(const protocol::BatchHeader& batch) {
  if (!batch.is_transactional() || batch.record_count == 0) return;
  Open& transaction = open_.try_emplace(batch.producer_id, Open{.first_offset = batch.base_offset}).first->second;
  transaction.last_offset = batch.last_offset();
  if (!transaction.undecided_from) transaction.undecided_from = batch.base_offset;
}

void TransactionLedger::note_marker(const protocol::BatchHeader& batch, std::optional<protocol::ControlType> type) {
  using protocol::ControlType;
  const auto found = open_.find(batch.producer_id);
  if (found == open_.end() || (type && type != ControlType::commit && type != ControlType::abort)) return;
  if (type != ControlType::commit) mark_aborted(batch.producer_id, found->second);
  open_.erase(found);
}

void TransactionLedger::note_listed(std::span<const protocol::FetchResponse::AbortedTransaction> aborted) {
  for (const auto& listed : aborted) {
    // One whose start was not seen could be mistaken for the producer's one before, and goes by its marker.
    const auto found = open_.find(listed.producer_id);
    if (found != open_.end() && found->second.first_offset == listed.first_offset)
      mark_aborted(found->first, found->second);
  }
}

void TransactionLedger::mark_aborted(std::int64_t producer_id, Open& transaction) {
  if (const auto first = std::exchange(transaction.undecided_from, std::nullopt))
    aborted_[*first] = {producer_id, *first, transaction.last_offset};
}

std::optional<std::int64_t> TransactionLedger::first_undecided() const {
  std::optional<std::int64_t> first;
  for (const auto& [producer_id, transaction] : open_) {
    if (transaction.undecided_from && (!first || transaction.undecided_from < first))
      first = transaction.undecided_from;
  }
  return first;
}

std::vector<AbortedSpan> TransactionLedger::take_aborted(std::int64_t end) {
  std::vector<AbortedSpan> spans;
  for (auto next = aborted_.begin(); next != aborted_.end() && next->first < end;) {
    spans.push_back(next->second);
    next = next->second.last_offset < end ? aborted_.erase(next) : std::next(next);
  }
  return spans;
}

}  // namespace weir::consumer
