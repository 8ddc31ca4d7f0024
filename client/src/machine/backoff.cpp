#include "client/src/machine/backoff.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace weir::client {
namespace {

/// When to try again after one more failure, which it adds to `failures`.
Time count_failure(std::int32_t& failures, Millis initial, Millis max, Time now) {
  const auto ticks = static_cast<std::uint64_t>(now.time_since_epoch().count());
  const double draw = std::ldexp(static_cast<double>(ticks * 0x9e3779b97f4a7c15U), -64);
  const auto cap = static_cast<double>(std::min(max, Millis(std::numeric_limits<std::int32_t>::max())).count());
  const double base = std::min(std::ldexp(static_cast<double>(initial.count()), std::min(failures, 30)), cap);
  if (failures < std::numeric_limits<std::int32_t>::max()) ++failures;
  return after(now, Millis(std::llround(std::min(base * (0.8 + 0.4 * draw), cap))));
}

}  // namespace

void Backoff::failed(Time now) { ready_at_ = count_failure(failures_, initial_, max_, now); }

void Backoff::failed(ErrorCode code, Time now) {
  if (code != ErrorCode::concurrent_transactions) return failed(now);
  ready_at_ = std::max(ready_at_, count_failure(brief_failures_, std::min(Millis(1), initial_), initial_, now));
}

}  // namespace weir::client
