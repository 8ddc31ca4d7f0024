#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <new>
#include <utility>
#include <vector>

namespace weir::protocol {

/// Keeps used objects for the memory that they own, and drops those that a burst has left behind. Not thread-safe.
template <class T>
class Spares {
 public:
  /// The weights of what is kept add up to no more than this.
  explicit Spares(std::size_t max_weight) : max_weight_(max_weight) {}

  /// The one that was put last, or else `T()`.
  T take() {
    if (stack_.empty()) return {};
    Spare spare = std::move(stack_.back());
    stack_.pop_back();
    weight_ -= spare.weight;
    untouched_ = std::min(untouched_, stack_.size());
    return std::move(spare.object);
  }

  void put(T object, std::size_t weight = 1) noexcept {
    if (++puts_ % puts_per_round == 0) drop_untouched();
    if (weight > max_weight_ - weight_) return;
    try {
      stack_.push_back({std::move(object), weight});
    } catch (const std::bad_alloc&) {
      return;
    }
    weight_ += weight;
  }

 private:
  struct Spare {
    T object;
    std::size_t weight;
  };

  static constexpr std::size_t puts_per_round = 1024;

  void drop_untouched() {
    for (std::size_t i = 0; i < untouched_; ++i) weight_ -= stack_[i].weight;
    stack_.erase(stack_.begin(), std::next(stack_.begin(), static_cast<std::ptrdiff_t>(untouched_)));
    untouched_ = stack_.size();
  }

  std::size_t max_weight_;
  std::size_t weight_ = 0;
  std::vector<Spare> stack_;
  /// So many at the bottom of the stack have not been taken in this round.
  std::size_t untouched_ = 0;
  std::size_t puts_ = 0;
};

}  // namespace weir::protocol
