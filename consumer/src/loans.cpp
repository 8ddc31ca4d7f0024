#include "consumer/src/loans.hpp"

#include <cstddef>
#include <exception>
#include <utility>

namespace weir::consumer {

constexpr std::size_t max_spare_loans = 16;

Loans::Loan::Loan(std::shared_ptr<Loans> loans, const std::vector<Unfinished>& stretches) : loans_(std::move(loans)) {
  const std::scoped_lock lock(loans_->mutex_);
  if (loans_->spare_.empty()) loans_->spare_.emplace_back();
  entry_ = loans_->spare_.begin();
  entry_->stretches = stretches;
  entry_->lender = client::this_thread_id();
  entry_->exceptions = std::uncaught_exceptions();
  loans_->alive_.splice(loans_->alive_.end(), loans_->spare_, entry_);
}

Loans::Loan::~Loan() {
  const std::scoped_lock lock(loans_->mutex_);
  const int earlier_exceptions = entry_->lender == client::this_thread_id() ? entry_->exceptions : 0;
  if (std::uncaught_exceptions() > earlier_exceptions) {
    loans_->abandoned_.splice(loans_->abandoned_.end(), loans_->alive_, entry_);
    loans_->has_abandoned_ = true;
  } else if (loans_->spare_.size() < max_spare_loans) {
    loans_->spare_.splice(loans_->spare_.begin(), loans_->alive_, entry_);
  } else {
    loans_->alive_.erase(entry_);
  }
}

std::vector<Unfinished> Loans::unfinished() const {
  std::vector<Unfinished> stretches;
  const std::scoped_lock lock(mutex_);
  append(alive_, stretches);
  append(abandoned_, stretches);
  return stretches;
}

std::vector<Unfinished> Loans::take_abandoned() {
  std::vector<Unfinished> stretches;
  if (!has_abandoned_) return stretches;
  const std::scoped_lock lock(mutex_);
  append(abandoned_, stretches);
  abandoned_.clear();
  has_abandoned_ = false;
  return stretches;
}

void Loans::note_seek(const TopicPartition* partition, std::int64_t offset) {
  const std::scoped_lock lock(mutex_);
  for (Entry& entry : alive_) {
    for (Unfinished& stretch : entry.stretches) {
      if (stretch.partition.get() == partition && stretch.end > offset) stretch.is_read_again = true;
    }
  }
}

void Loans::append(const Entries& entries, std::vector<Unfinished>& stretches) {
  for (const Entry& entry : entries) stretches.insert(stretches.end(), entry.stretches.begin(), entry.stretches.end());
}

}  // namespace weir::consumer
