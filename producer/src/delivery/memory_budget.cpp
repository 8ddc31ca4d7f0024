#include "producer/src/delivery/memory_budget.hpp"

namespace weir::producer {

bool MemoryBudget::try_reserve(std::size_t bytes, Claim& claim, bool from_callback) {
  const std::scoped_lock lock(mutex_);
  const bool has_turn = from_callback || line_.empty() || line_.front() == &claim;
  if (has_turn && batch_bytes_ + (from_callback ? 0 : callback_bytes_) + bytes <= limit_) {
    batch_bytes_ += bytes;
    return true;
  }
  if (!claim.waits_at_) {
    line_.push_back(&claim);
    claim.waits_at_ = this;
  }
  return false;
}

void MemoryBudget::release_batches(std::size_t reserved_bytes, std::size_t callback_bytes) {
  const std::scoped_lock lock(mutex_);
  batch_bytes_ -= reserved_bytes;
  callback_bytes_ += callback_bytes;
}

void MemoryBudget::release_callbacks(std::size_t callback_bytes) {
  const std::scoped_lock lock(mutex_);
  callback_bytes_ -= callback_bytes;
}

std::size_t MemoryBudget::used() {
  const std::scoped_lock lock(mutex_);
  return batch_bytes_ + callback_bytes_;
}

void MemoryBudget::leave(Claim& claim) {
  std::unique_lock lock(mutex_);
  std::erase(line_, &claim);
  claim.waits_at_ = nullptr;
  if (line_.empty()) return;
  lock.unlock();
  progress_.announce();
}

}  // namespace weir::producer
