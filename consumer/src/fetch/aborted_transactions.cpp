#include "consumer/src/fetch/aborted_transactions.hpp"

#include <utility>

namespace weir::consumer {

AbortedTransactions::AbortedTransactions(std::vector<AbortedSpan> spans) : spans_(std::move(spans)) {}

bool AbortedTransactions::covers(const protocol::BatchHeader& batch) {
  if (spans_.empty() || !batch.is_transactional()) return false;
  for (; next_ < spans_.size() && spans_[next_].first_offset <= batch.last_offset(); ++next_)
    aborted_until_[spans_[next_].producer_id] = spans_[next_].last_offset;
  const auto found = aborted_until_.find(batch.producer_id);
  return found != aborted_until_.end() && batch.base_offset <= found->second;
}

}  // namespace weir::consumer
