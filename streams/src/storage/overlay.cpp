#include "streams/src/storage/overlay.hpp"

#include <iterator>

namespace weir::streams {
namespace {

using detail::ByteReader;
using detail::KeyRange;
using detail::StoredEntry;

/// Fewer steps than these are cheaper to repeat than to remember.
constexpr int steps_worth_noting = 4;

std::optional<StoredEntry> stored(const WriteBuffer::Entry* entry) {
  if (entry == nullptr || entry->deleted) return std::nullopt;
  return StoredEntry{entry->key(), *entry->value(), entry->timestamp};
}

bool is_before(std::string_view key, const auto& end) { return !end || key < *end; }

/// Whether a range that ends at `end` goes at least as far as one that ends at `other`.
bool reaches(const std::optional<std::string>& end, std::optional<std::string_view> other) {
  return !end || (other && *end >= *other);
}

}  // namespace

std::optional<StoredEntry> Overlay::get(std::string_view key, const ByteReader* below) const {
  const Entry* entry = buffer_.find(key);
  return entry != nullptr || below == nullptr ? stored(entry) : below->get(key);
}

std::optional<StoredEntry> Overlay::first_in(KeyRange range, const ByteReader* below) {
  if (buffer_.empty()) return below == nullptr ? std::nullopt : below->first_in(range);
  catch_up();
  const auto place = live_.lower_bound(range.from);
  const Entry* own = place != live_.end() && is_before((*place)->key(), range.end) ? *place : nullptr;
  if (below == nullptr) return stored(own);
  if (own != nullptr) range.end = own->key();
  const auto visible = first_visible(range, *below);
  return visible ? visible : stored(own);
}

std::optional<StoredEntry> Overlay::last_in(KeyRange range, const ByteReader* below) {
  if (buffer_.empty()) return below == nullptr ? std::nullopt : below->last_in(range);
  catch_up();
  auto place = range.end ? live_.lower_bound(*range.end) : live_.end();
  const Entry* own = place != live_.begin() && (*--place)->key() >= range.from ? *place : nullptr;
  if (below == nullptr) return stored(own);
  if (own != nullptr) range.from = from_.assign(own->key()) += '\0';
  const auto visible = last_visible(range, *below);
  return visible ? visible : stored(own);
}

void Overlay::forget() {
  live_.clear();
  hidden_.clear();
  history_seen_ = 0;
  generation_ = buffer_.generation();
}

void Overlay::catch_up() {
  if (generation_ != buffer_.generation()) forget();
  for (const Entry* entry : buffer_.history().subspan(history_seen_)) {
    if (entry->deleted) {
      live_.erase(entry);
    } else {
      live_.insert(entry);
    }
  }
  history_seen_ = buffer_.history().size();
}

std::optional<StoredEntry> Overlay::first_visible(KeyRange range, const ByteReader& below) {
  std::optional<StoredEntry> found;
  std::string_view from = range.from;
  int steps = 0;
  for (;; ++steps) {
    if (auto run = hidden_.upper_bound(from); run != hidden_.begin() && is_before(from, (--run)->second)) {
      if (!run->second) break;
      from = *run->second;
    }
    if (!is_before(from, range.end)) break;
    const auto next = below.first_in({from, range.end});
    if (!next || buffer_.find(next->key) == nullptr) {
      found = next;
      break;
    }
    from = probe_.assign(next->key) += '\0';
  }
  if (steps >= steps_worth_noting) note_hidden(range.from, found ? found->key : range.end);
  return found;
}

std::optional<StoredEntry> Overlay::last_visible(KeyRange range, const ByteReader& below) {
  std::optional<StoredEntry> found;
  std::optional<std::string_view> end = range.end;
  int steps = 0;
  for (;; ++steps) {
    auto run = end ? hidden_.lower_bound(*end) : hidden_.end();
    if (run != hidden_.begin() && reaches((--run)->second, end)) end = run->first;
    if (!is_before(range.from, end)) break;
    const auto next = below.last_in({range.from, end});
    if (!next || buffer_.find(next->key) == nullptr) {
      found = next;
      break;
    }
    end = probe_.assign(next->key);
  }
  if (steps >= steps_worth_noting) {
    if (found) range.from = probe_.assign(found->key) += '\0';
    note_hidden(range.from, range.end);
  }
  return found;
}

void Overlay::note_hidden(std::string_view from, std::optional<std::string_view> end) {
  auto next = hidden_.upper_bound(from);
  const bool joins_previous = next != hidden_.begin() && reaches(std::prev(next)->second, from);
  End& run_end = (joins_previous ? std::prev(next) : hidden_.emplace_hint(next, from, End(from)))->second;
  if (!reaches(run_end, end)) run_end = End(end);
  for (; next != hidden_.end() && reaches(run_end, next->first); next = hidden_.erase(next)) {
    if (!reaches(run_end, next->second)) run_end = next->second;
  }
}

}  // namespace weir::streams
