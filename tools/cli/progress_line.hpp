#pragma once

#include <chrono>
#include <cstdint>

namespace weir::cli {

/// How far `produce` has come, on one line of standard error that is rewritten in place.
class ProgressLine {
 public:
  struct Counts {
    std::int64_t read = 0;
    std::int64_t delivered = 0;
    std::int64_t bytes_read = 0;
  };

  /// `counts` must outlive it.
  explicit ProgressLine(const Counts& counts) : counts_(counts) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  /// Leaves the final counts standing.
  ~ProgressLine();

  /// Redraws the line a few times a second at most.
  void update();

 private:
  using Clock = std::chrono::steady_clock;

  void draw(const char* line_end) const;

  const Counts& counts_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_ = started_;
};

}  // namespace weir::cli
