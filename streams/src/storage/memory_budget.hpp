#pragma once

#include <atomic>
#include <cstdint>

namespace weir::streams {

/// The memory in which an instance's saved stores may keep their committed bytes. Each store answers for its own part,
/// so no thread touches another's stores. Thread-safe.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t limit) : limit_(limit) {}

  /// A store that held `before` bytes now holds `after`.
  void update(std::int64_t before, std::int64_t after) {
    used_ += after - before;
    holders_ += (after > 0 ? 1 : 0) - (before > 0 ? 1 : 0);
  }

  /// Whether a store that holds `bytes` has to give them up. Over the limit, all but the small ones have to: those
  /// together hold under half of what is used.
  bool must_free(std::int64_t bytes) const {
    const std::int64_t used = used_;
    return used > limit_ && bytes > 0 && 2 * bytes * holders_ >= used;
  }

  std::int64_t used() const { return used_; }

 private:
  std::int64_t limit_;
  std::atomic<std::int64_t> used_ = 0;
  std::atomic<std::int64_t> holders_ = 0;
};

}  // namespace weir::streams
