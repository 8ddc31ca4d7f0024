#pragma once

#include <cstddef>

namespace weir::detail {

/// The rows that an operator goes through in one turn, after which its task may commit, poll and free memory.
class WorkSlice {
 public:
  bool is_over() const { return rows_ >= most_rows || bytes_ >= most_bytes; }

  void count_row(std::size_t bytes) {
    ++rows_;
    bytes_ += bytes;
  }

 private:
  static constexpr std::size_t most_rows = 1'000;
  static constexpr std::size_t most_bytes = 1 << 20;

  std::size_t rows_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace weir::detail
