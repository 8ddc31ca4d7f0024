#include "streams/src/storage/gaps.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir::streams {
namespace {

bool is_before(std::string_view key, const auto& end) { return !end || key < *end; }

/// Whether a range that ends at `end` goes at least as far as one that ends at `other`.
bool reaches(const std::optional<std::string>& end, std::optional<std::string_view> other) {
  return !end || (other && *end >= *other);
}

}  // namespace

void Gaps::add(const detail::KeyRange& range) {
  // The bounds may be those of a gap that is about to change.
  End end(range.end);
  auto next = gaps_.upper_bound(range.from);
  const bool joins_previous = next != gaps_.begin() && reaches(std::prev(next)->second, range.from);
  End& joined = (joins_previous ? std::prev(next) : gaps_.emplace_hint(next, range.from, end))->second;
  if (!reaches(joined, end)) joined = std::move(end);
  for (; next != gaps_.end() && reaches(joined, next->first); next = gaps_.erase(next)) {
    if (!reaches(joined, next->second)) joined = next->second;
  }
}

void Gaps::remove(std::string_view key) {
  auto gap = gaps_.upper_bound(key);
  if (gap == gaps_.begin() || !is_before(key, (--gap)->second)) return;
  End end = std::exchange(gap->second, End(key));
  if (gap->first == key) gaps_.erase(gap);
  std::string next(key);
  next.push_back('\0');
  if (is_before(next, end)) gaps_.emplace(std::move(next), std::move(end));
}

bool Gaps::skip_first(detail::KeyRange& range) const {
  if (auto gap = gaps_.upper_bound(range.from); gap != gaps_.begin() && is_before(range.from, (--gap)->second)) {
    if (!gap->second) return false;
    range.from = *gap->second;
  }
  return is_before(range.from, range.end);
}

bool Gaps::skip_last(detail::KeyRange& range) const {
  if (const auto* gap = last_before(range.end); gap != nullptr && reaches(gap->second, range.end)) {
    range.end = gap->first;
  }
  return is_before(range.from, range.end);
}

void Gaps::stop_at_first(detail::KeyRange& range) const {
  const auto gap = gaps_.upper_bound(range.from);
  if (gap != gaps_.end() && is_before(gap->first, range.end)) range.end = gap->first;
}

void Gaps::stop_at_last(detail::KeyRange& range) const {
  const auto* gap = last_before(range.end);
  if (gap != nullptr && gap->second) range.from = std::max<std::string_view>(range.from, *gap->second);
}

const Gaps::Ranges::value_type* Gaps::last_before(std::optional<std::string_view> end) const {
  const auto next = end ? gaps_.lower_bound(*end) : gaps_.end();
  return next == gaps_.begin() ? nullptr : &*std::prev(next);
}

}  // namespace weir::streams
