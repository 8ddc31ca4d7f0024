#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace weir::streams {

/// Hands out memory that is all taken back at once. Addresses are stable and aligned to eight bytes.
class Arena {
 public:
  char* allocate(std::size_t size) {
    size = (size + alignment - 1) & ~(alignment - 1);
    if (size > left_) [[unlikely]] {
      use_next_chunk(size);
    }
    used_ += size;
    left_ -= size;
    next_ += size;
    return next_ - size;
  }

  /// Takes everything back. It keeps as much memory as was in use, since the next round is likely to be alike.
  void reset();

  std::size_t used() const { return used_; }

 private:
  static constexpr std::size_t alignment = 8;

  struct Chunk {
    std::unique_ptr<char[]> bytes;
    std::size_t size = 0;
  };

  void use_next_chunk(std::size_t at_least);

  std::vector<Chunk> chunks_;
  std::size_t chunks_in_use_ = 0;
  char* next_ = nullptr;
  std::size_t left_ = 0;
  std::size_t used_ = 0;
};

}  // namespace weir::streams
