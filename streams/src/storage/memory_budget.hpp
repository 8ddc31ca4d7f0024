#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace weir::streams {

/// The memory in which an instance's saved stores keep their indexes, and as many committed entries as then fit. Each
/// store answers for its own part, so no thread touches another's stores. Thread-safe.
class MemoryBudget {
  struct Pool {
    std::atomic<std::int64_t> used = 0;
    std::atomic<std::int64_t> holders = 0;

    void set(std::int64_t& held, std::int64_t bytes) {
      if (bytes == held) return;
      used += bytes - held;
      holders += (bytes > 0 ? 1 : 0) - (std::exchange(held, bytes) > 0 ? 1 : 0);
    }
  };

 public:
  /// One store's part, for one thread at a time.
  class Share {
   public:
    explicit Share(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      hold_entries(0);
      hold_index(0, true);
    }

    void hold_entries(std::size_t bytes) { budget_->entries_.set(entries_, static_cast<std::int64_t>(bytes)); }
    /// One that is not `lasting` is about to be given up.
    void hold_index(std::size_t bytes, bool lasting) {
      budget_->indexes_.set(index_, static_cast<std::int64_t>(bytes));
      budget_->lasting_indexes_.set(lasting_index_, lasting ? index_ : 0);
    }

    /// How many bytes of entries it has to give up, if `coming` more are to fit. None is asked for its even share.
    std::size_t excess(std::size_t coming) const {
      const auto more = static_cast<std::int64_t>(coming);
      const std::int64_t room = budget_->room_for_entries();
      const std::int64_t even_share = room / std::max<std::int64_t>(budget_->entries_.holders, 1);
      const std::int64_t over = std::min(budget_->entries_.used + more - room, entries_ + more - even_share);
      return static_cast<std::size_t>(std::clamp<std::int64_t>(over, 0, entries_));
    }
    /// What is free, but no more than would leave something for the stores that open next.
    std::size_t room() const {
      return static_cast<std::size_t>(std::max<std::int64_t>(budget_->room_for_entries() - budget_->entries_.used, 0)) /
             2;
    }
    /// What a store that can free memory bit by bit leaves for those that would have to drop all.
    std::size_t margin() const { return static_cast<std::size_t>(budget_->room_for_entries() / 16); }

    /// Whether the indexes are too large, and this is one of the larger.
    bool must_give_up_index() const {
      const std::int64_t used = budget_->lasting_indexes_.used;
      return used > budget_->room_for_indexes() && 2 * lasting_index_ * budget_->lasting_indexes_.holders >= used;
    }

   private:
    std::shared_ptr<MemoryBudget> budget_;
    std::int64_t entries_ = 0;
    std::int64_t index_ = 0;
    std::int64_t lasting_index_ = 0;
  };

  explicit MemoryBudget(std::int64_t limit) : limit_(limit) {}

  std::int64_t used() const { return entries_.used + indexes_.used; }

 private:
  std::int64_t room_for_indexes() const { return limit_ - limit_ / 8; }
  std::int64_t room_for_entries() const { return limit_ - std::min(indexes_.used.load(), room_for_indexes()); }

  std::int64_t limit_;
  Pool entries_;
  Pool indexes_;
  Pool lasting_indexes_;
};

}  // namespace weir::streams
