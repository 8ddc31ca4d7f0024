#include "streams/src/operators/windows/window_operator.hpp"

#include <algorithm>
#include <limits>

#include "streams/src/base/arithmetic.hpp"

namespace weir::detail {

WindowOperator::WindowOperator(const WindowingParts& parts, std::int64_t lifetime)
    : parts_(parts), lifetime_(lifetime), inherited_time_(parts.highest_time) {
  NodeTime& time = time_of(*wiring_of(parts.node).context);
  if (rules().final_results) {
    emitter_.emplace(parts);
    time.hold_back([this] { return emitter_->hold(); });
  }
  clock_ = &time.use_clock(clock_use());
}

ClockUse WindowOperator::clock_use() {
  ClockUse use{.name = parts_.store, .kind = ClockUse::Kind::windows};
  // No record is later than the end of the latest window, and a session's time is that end.
  if (inherited_time_ >= 0) use.may_have_seen = time_after(inherited_time_, lifetime_ - rules().grace);
  if (rules().kind == WindowKind::session) use.may_have_seen = inherited_time_;
  if (!emitter_) return use;
  use.release = [this] {
    complete_closed_rows();
    return emitter_->emit_if_due(first_open());
  };
  use.place = [this] { return emitter_->place(); };
  use.skip_due = [this] { emitter_->skip_to(first_open()); };
  const auto goal = [this] {
    return parts_.highest_time < 0 ? no_timestamp : time_after(time_after(parts_.highest_time, lifetime_), 1);
  };
  if (const auto timeout = rules().final_results->idle_timeout) use.idling = {timeout->count(), goal};
  return use;
}

bool WindowOperator::add(std::string_view key, Timestamp timestamp, bool has_headers) {
  if (timestamp < 0) throw_negative_window();
  key_ = key;
  has_headers_ = has_headers;
  clock_->observe_to_store(timestamp);
  return update_windows(timestamp);
}

Timestamp WindowOperator::first_open() const {
  const Timestamp by_clock = std::max(clock_->time(), lifetime_) - lifetime_;
  // Java commits how far it has emitted, but not its clock.
  return emitter_ ? std::max(by_clock, emitter_->emitted_before()) : by_clock;
}

std::span<const WindowOperator::Stored> WindowOperator::find(Timestamp from, Timestamp to) {
  return find_at_most(std::numeric_limits<std::size_t>::max(), from, to);
}

std::optional<WindowOperator::Stored> WindowOperator::find_first(Timestamp from, Timestamp to) {
  const auto rows = find_at_most(1, from, to);
  return rows.empty() ? std::nullopt : std::optional(rows.front());
}

std::span<const WindowOperator::Stored> WindowOperator::find_at_most(std::size_t limit, Timestamp from, Timestamp to) {
  const StoreLayout& layout = parts_.layout;
  found_.clear();
  to = std::min(to, parts_.highest_time);
  for (from = std::max(from, earliest_to_find()); from <= to;) {
    const Timestamp last = std::min(to, layout.last_time_in_segment(from));
    set_scan_range(from, last);
    while (const auto row = parts_.rows.first_in({scan_from_, scan_end_})) {
      found_.push_back(stored_of(*row));
      if (found_.size() == limit) return found_;
      scan_from_.assign(row->key).push_back('\0');
    }
    if (last == to) break;
    from = layout.segment_of(to) - layout.segment_of(last) > 2 ? next_time_with_rows(last + 1) : last + 1;
  }
  return found_;
}

// Callers look back by a window's length at most, which is no more than two segments.
std::optional<WindowOperator::Stored> WindowOperator::find_last(Timestamp from, Timestamp to) {
  from = std::max(from, earliest_to_find());
  for (to = std::min(to, parts_.highest_time); from <= to;) {
    const Timestamp first = std::max(from, parts_.layout.first_time_in_segment(to));
    set_scan_range(first, to);
    if (const auto row = parts_.rows.last_in({scan_from_, scan_end_})) return stored_of(*row);
    to = first - 1;
  }
  return std::nullopt;
}

Timestamp WindowOperator::earliest_to_find() const { return std::max<Timestamp>(first_open() - rules().length - 1, 0); }

/// Both times are in one segment.
void WindowOperator::set_scan_range(Timestamp from, Timestamp to) {
  parts_.layout.join({key_, from, 0}, scan_from_);
  // No tail has all its bits set.
  parts_.layout.join({key_, to, -1}, scan_end_);
}

WindowOperator::Stored WindowOperator::stored_of(const StoredEntry& row) const {
  return {parts_.layout.time_of(row.key), parts_.layout.tail_of(row.key), row.timestamp};
}

/// Passes over empty segments. `from` is the start of one.
Timestamp WindowOperator::next_time_with_rows(Timestamp from) {
  const StoreLayout& layout = parts_.layout;
  const auto row = parts_.rows.first_in({StoreLayout::segment_key(layout.segment_of(from))});
  return row ? layout.first_time_in_segment(layout.time_of(row->key)) : end_of_time;
}

WindowRow WindowOperator::row_to_write(Timestamp time, std::int64_t tail) {
  parts_.highest_time = std::max(parts_.highest_time, time);
  const TimedKey row{key_, time, tail};
  return {parts_.layout.join(row, written_key_), rules().window_of(row)};
}

void WindowOperator::add_to(Timestamp time) {
  if (values().add(row_to_write(time, 0)) && emitter_) emitter_->on_created({key_, time});
}

void WindowOperator::add_count(const TimedKey& row, std::int64_t records, Timestamp timestamp) {
  if (values().add_count(parts_.layout.join(row, written_key_), records, timestamp) && emitter_)
    emitter_->on_created(row);
}

void WindowOperator::erase(const Stored& row) {
  values().erase(row_to_write(row.time, row.tail));
  if (emitter_) emitter_->on_erased({key_, row.time, row.tail});
}

void WindowOperator::extend(Timestamp time, const Stored* from) {
  values().extend(row_to_write(time, 0), from != nullptr ? std::optional(source(*from)) : std::nullopt);
  if (emitter_) emitter_->on_created({key_, time});
}

void WindowOperator::put_held(Timestamp time, std::int64_t tail, Timestamp timestamp) {
  values().put_held(row_to_write(time, tail), timestamp);
  if (emitter_) emitter_->on_created({key_, time, tail});
}

}  // namespace weir::detail
