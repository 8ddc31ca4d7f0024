#include "tools/cli/progress_line.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

namespace weir::cli {

ProgressLine::~ProgressLine() { draw("\n"); }

void ProgressLine::update() {
  const Clock::time_point now = Clock::now();
  if (now - drawn_ < std::chrono::milliseconds(250)) return;
  drawn_ = now;
  draw("");
}

void ProgressLine::draw(const char* line_end) const {
  const double seconds = std::max(std::chrono::duration<double>(Clock::now() - started_).count(), 1e-3);
  std::fprintf(stderr, "\r%" PRId64 " of %" PRId64 " records delivered, %.1f MB read, %.0f records/s\x1b[K%s",
               counts_.delivered, counts_.read, static_cast<double>(counts_.bytes_read) / 1e6,
               static_cast<double>(counts_.delivered) / seconds, line_end);
}

}  // namespace weir::cli
