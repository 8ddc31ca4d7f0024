#include "streams/src/task/time/input_time.hpp"

#include <cstddef>

namespace weir::streams {
namespace {

constexpr std::size_t most_steps_ahead = 256;

}  // namespace

void InputTime::expect(const TopicProgress& progress, std::int32_t partition) {
  if (partition >= std::ssize(progress.ends)) return;
  is_ordered_ = progress.is_ordered;
  const std::int64_t end = progress.ends[partition];
  while (!ahead_.empty() && ahead_.back().end >= end) ahead_.pop_back();
  if (ahead_.size() == most_steps_ahead) {
    for (std::size_t i = 0; i < most_steps_ahead / 2; ++i) ahead_[i] = ahead_[2 * i];
    ahead_.resize(most_steps_ahead / 2);
  }
  ahead_.push_back({end, progress.passed, progress.quiet_until, progress.held, progress.caught_up_as_of});
}

bool InputTime::reach(std::int64_t position) {
  const Timestamp before = limit();
  for (; !ahead_.empty() && ahead_.front().end <= position; ahead_.pop_front()) {
    const Step& step = ahead_.front();
    passed_ = std::max(passed_, step.passed);
    quiet_until_ = step.end == position ? step.quiet_until : no_timestamp;
    held_ = step.held;
    caught_up_as_of_ = std::max(caught_up_as_of_, step.caught_up_as_of);
  }
  return limit() > before;
}

}  // namespace weir::streams
