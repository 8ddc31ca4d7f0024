#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include "producer/src/base/progress.hpp"

namespace weir::producer {

/// Shares out `buffer.memory`, first come, first served, so that small records cannot starve a large one. Thread-safe.
class MemoryBudget {
 public:
  /// One `send()`'s place in the line. It joins when it is first refused.
  class Claim {
   public:
    Claim() = default;
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { withdraw(); }

    void withdraw() {
      if (waits_at_) waits_at_->leave(*this);
    }

   private:
    friend MemoryBudget;

    MemoryBudget* waits_at_ = nullptr;
  };

  MemoryBudget(std::size_t limit, Progress& progress) : limit_(limit), progress_(progress) {}

  /// A send from a delivery callback skips the line and ignores what callbacks hold: both may be waiting for it.
  bool try_reserve(std::size_t bytes, Claim& claim, bool from_callback);

  /// Frees what finished batches reserved, and charges for their callbacks until those have run.
  /// The caller of this and the next announces the progress.
  void release_batches(std::size_t reserved_bytes, std::size_t callback_bytes);
  void release_callbacks(std::size_t callback_bytes);

  std::size_t used();

 private:
  void leave(Claim& claim);

  const std::size_t limit_;
  Progress& progress_;
  std::mutex mutex_;
  std::size_t batch_bytes_ = 0;
  std::size_t callback_bytes_ = 0;
  std::vector<const Claim*> line_;
};

}  // namespace weir::producer
