#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

namespace weir::streams {

/// What a thread's tasks have piled up since their last commit. They keep it up to date as they write, so it is cheap
/// enough to ask after each record.
struct UncommittedLoad {
  /// One store's part, which goes with the store.
  class Part {
   public:
    /// Null counts nowhere.
    explicit Part(UncommittedLoad* whole) : whole_(whole) {}
    Part(const Part&) = delete;
    Part& operator=(const Part&) = delete;
    ~Part() { set(0, 0); }

    void set(std::size_t new_bytes, std::int64_t new_allowance) {
      if (whole_ == nullptr) return;
      whole_->bytes += new_bytes - std::exchange(bytes_, new_bytes);
      whole_->replay_allowance += new_allowance - std::exchange(allowance_, new_allowance);
    }

   private:
    UncommittedLoad* whole_;
    std::size_t bytes_ = 0;
    std::int64_t allowance_ = 0;
  };

  bool is_full() const { return bytes > max_bytes; }

  /// Not counting the caches.
  std::size_t bytes = 0;
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
  /// The sum of `TaskStore::replay_allowance()`.
  std::int64_t replay_allowance = 0;
  /// By a processor of any task.
  bool is_commit_requested = false;
};

}  // namespace weir::streams
