#include <algorithm>
#include <utility>

#include <weir/streams/detail/store/cursor.hpp>

namespace weir::detail {

using streams::Order;

namespace {

/// A store that stretches over more segments than this is sparse, so it is quicker to pass over its other keys.
constexpr std::int64_t most_spans = 10'000;

/// Leaves out the segment and the time.
std::string key_part_of(const std::string& bound) {
  return bound.substr(sizeof(std::int64_t), bound.size() - 2 * sizeof(std::int64_t));
}

}  // namespace

Cursor Cursor::of_range(std::string_view from, std::optional<std::string_view> to, Order order) {
  Cursor cursor(order);
  if (to && *to < from) return cursor;
  Span& span = cursor.spans_.emplace_back(Span{std::string(from)});
  if (to) span.end = std::string(*to) + '\0';
  return cursor;
}

Cursor Cursor::of_prefix(std::string_view prefix, Order order) {
  Cursor cursor(order);
  Span& span = cursor.spans_.emplace_back(Span{std::string(prefix)});
  if (const std::size_t last = prefix.find_last_not_of('\xff'); last != std::string_view::npos) {
    span.end = prefix.substr(0, last + 1);
    span.end->back() = static_cast<char>(static_cast<unsigned char>(prefix[last]) + 1);
  }
  return cursor;
}

Cursor Cursor::of_times(const StoreLayout& layout, StoreTimes times, TimeQuery query, Order order) {
  Cursor cursor(order);
  query.from = std::max(query.from, layout.first_live_time(times.present));
  query.to = std::min(query.to, times.highest);
  if (query.from > query.to) return cursor;
  const std::int64_t first = layout.segment_of(query.from);
  const std::int64_t last = layout.segment_of(query.to);
  const auto key = std::exchange(query.key, std::nullopt);
  if (key && last - first < most_spans) {
    const auto end = static_cast<std::uint64_t>(query.to) + 1;
    for (std::int64_t segment = first; segment <= last; ++segment) {
      cursor.spans_.push_back({StoreLayout::bound(segment, *key, query.from), StoreLayout::bound(segment, *key, end)});
    }
    if (order == Order::ascending) std::ranges::reverse(cursor.spans_);
  } else {
    cursor.spans_.push_back({StoreLayout::segment_key(first), StoreLayout::segment_key(last + 1)});
    if (key) cursor.key_part_ = key_part_of(StoreLayout::bound(0, *key, 0));
  }
  cursor.layout_ = layout;
  cursor.times_ = query;
  return cursor;
}

void Cursor::skip_to(std::string_view key) {
  const std::string end = std::string(key) + '\0';
  for (Span& span : spans_) {
    if (order_ == Order::ascending && span.from < key) span.from = key;
    if (order_ == Order::descending && (!span.end || end < *span.end)) span.end = end;
  }
  std::erase_if(spans_, [](const Span& span) { return span.end && *span.end <= span.from; });
}

std::optional<StoredEntry> Cursor::next(const ByteReader& store) {
  while (!spans_.empty()) {
    Span& span = spans_.back();
    const KeyRange range{span.from, std::optional<std::string_view>(span.end)};
    const auto found = order_ == Order::ascending ? store.first_in(range) : store.last_in(range);
    if (!found) {
      spans_.pop_back();
      continue;
    }
    if (order_ == Order::ascending) {
      span.from.assign(found->key).push_back('\0');
    } else {
      span.end = found->key;
    }
    if (accepts(found->key)) return found;
  }
  return std::nullopt;
}

bool Cursor::accepts(std::string_view storage_key) const {
  if (layout_.kind == StoreKind::key_value) return true;
  if (!storage_key.substr(sizeof(std::int64_t)).starts_with(key_part_)) return false;
  const Timestamp time = layout_.time_of(storage_key);
  return time >= times_.from && time <= times_.to && layout_.tail_of(storage_key) <= times_.highest_tail;
}

}  // namespace weir::detail
