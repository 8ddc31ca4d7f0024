#include <algorithm>

#include <fmt/core.h>

#include <weir/streams/detail/operators/windowing.hpp>

#include "streams/src/base/arithmetic.hpp"

namespace weir::detail {
namespace {

/// The result is valid in any case, so that nothing that is computed from it can overflow.
std::int64_t at_least(std::int64_t least, std::chrono::milliseconds duration, std::string_view what, Draft& draft) {
  if (duration.count() < least) {
    draft.fail(fmt::format("{} must be at least {} ms, but is {} ms", what, least, duration.count()));
  }
  return std::max<std::int64_t>(duration.count(), least);
}

std::int64_t grace_of(std::chrono::milliseconds grace, Draft& draft) {
  return at_least(0, grace, "the grace period of a window", draft);
}

}  // namespace

// Sliding windows and sessions include their end, so they close one millisecond later.
Closing WindowRules::closing() const {
  if (kind == WindowKind::time) return {grace, length, advance};
  if (kind == WindowKind::sliding) return {time_after(grace, 1), length};
  return {time_after(time_after(length, grace), 1), 0};
}

// A new sliding window is made from one that may just have closed. A record must not reach a session that has.
std::int64_t WindowRules::expiry_delay() const {
  if (kind == WindowKind::time) return 0;
  return kind == WindowKind::sliding ? 2 : time_after(length, 1);
}

streams::Window WindowRules::window_of(const TimedKey& parts) const {
  return kind == WindowKind::session ? streams::Window{parts.tail, parts.time} : window_from(parts.time, length);
}

WindowRules rules_of(const streams::TimeWindows& windows, Draft& draft) {
  const std::int64_t size = at_least(1, windows.size, "the size of a time window", draft);
  const std::int64_t advance = at_least(1, windows.advance.value_or(windows.size), "the advance of a window", draft);
  if (advance > size) {
    draft.fail(
        fmt::format("windows of {} ms cannot advance by {} ms: records between them would be lost", size, advance));
  }
  return {WindowKind::time, size, advance, grace_of(windows.grace, draft)};
}

WindowRules rules_of(const streams::SlidingWindows& windows, Draft& draft) {
  return {.kind = WindowKind::sliding,
          .length = at_least(0, windows.time_difference, "the time difference of a sliding window", draft),
          .grace = grace_of(windows.grace, draft)};
}

WindowRules rules_of(const streams::SessionWindows& windows, Draft& draft) {
  return {.kind = WindowKind::session,
          .length = at_least(0, windows.inactivity_gap, "the inactivity gap of a session window", draft),
          .grace = grace_of(windows.grace, draft)};
}

void check_idle_timeout(std::optional<std::chrono::milliseconds> timeout, Draft& draft) {
  if (timeout) at_least(0, *timeout, "an idle timeout", draft);
}

std::chrono::milliseconds retention_for(const WindowRules& rules, const std::string& store,
                                        std::optional<std::chrono::milliseconds> chosen, Draft& draft) {
  std::int64_t least = time_after(rules.length, rules.grace);
  // A new sliding window is made from the one that ended before it.
  if (rules.kind == WindowKind::sliding) least = time_after(least, rules.length);
  if (!chosen) return std::chrono::milliseconds(least);
  const auto what =
      fmt::format("to outlast its windows and their grace period, the retention of the store '{}'", store);
  return std::chrono::milliseconds(at_least(least, *chosen, what, draft));
}

}  // namespace weir::detail
