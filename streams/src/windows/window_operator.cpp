#include "streams/src/windows/window_operator.hpp"

#include <algorithm>
#include <set>

namespace weir::detail {

WindowOperator::WindowOperator(const WindowingParts& parts, std::int64_t lifetime)
    : parts_(parts), lifetime_(lifetime) {
  follow_closers();
  if (!rules().final_results) return;
  emitter_.emplace(parts);
  const auto timeout = rules().final_results->idle_timeout;
  if (!timeout) return;
  closes_when_idle_ = true;
  const auto goal = [this] {
    return parts_.highest_time < 0 ? no_timestamp : time_after(time_after(parts_.highest_time, lifetime_), 1);
  };
  clock_.enable_idling(*wiring_of(parts.node).context,
                       {timeout->count(), parts.store + ":time", goal, [this] { emitter_->emit(first_open(), {}); }});
}

void WindowOperator::follow_closers() {
  std::set<Node*> seen;
  for (std::vector<Node*> waiting{&parts_.node}; !waiting.empty();) {
    Node* node = waiting.back();
    waiting.pop_back();
    if (auto* closer = dynamic_cast<WindowCloser*>(node)) closes_when_idle_ |= closer->lead(clock_);
    for (Node* child : wiring_of(*node).children) {
      if (dynamic_cast<LateRecordsNode*>(child) == nullptr && seen.insert(child).second) waiting.push_back(child);
    }
  }
}

bool WindowOperator::add(std::string_view key, Timestamp timestamp, std::span<const HeaderView> headers) {
  if (timestamp < 0) throw_negative_window();
  key_ = key;
  clock_.observe(timestamp);
  const bool taken = update_windows(timestamp);
  if (emitter_ && may_emit_after(timestamp)) emitter_->emit_if_due(first_open(), headers);
  return taken;
}

Timestamp WindowOperator::first_open() const {
  const Timestamp by_clock = std::max(clock_.time(), lifetime_) - lifetime_;
  // After a restart Java updates windows that it has emitted, and nobody hears of those records again.
  return parts_.has_late_stream && emitter_ ? std::max(by_clock, emitter_->emitted_before()) : by_clock;
}

Timestamp WindowOperator::first_visible() const {
  const Timestamp first = parts_.layout.first_live_time(parts_.highest_time);
  // The window store that Java has for final results shows one millisecond more.
  return emitter_ && rules().kind != WindowKind::session ? std::max<Timestamp>(first - 1, 0) : first;
}

std::span<const WindowOperator::Stored> WindowOperator::find(Timestamp from, Timestamp to) {
  const StoreLayout& layout = parts_.layout;
  found_.clear();
  to = std::min(to, parts_.highest_time);
  for (from = std::max(from, first_visible()); from <= to;) {
    const Timestamp last = std::min(to, layout.last_time_in_segment(from));
    layout.join({key_, from, 0}, scan_from_);
    // No tail has all its bits set.
    layout.join({key_, last, -1}, scan_end_);
    while (const auto row = parts_.rows.first_in({scan_from_, scan_end_})) {
      found_.push_back({layout.time_of(row->key), layout.tail_of(row->key), row->timestamp});
      scan_from_.assign(row->key).push_back('\0');
    }
    if (last == to) break;
    from = last + 1;
  }
  return found_;
}

WindowRow WindowOperator::row_to_write(Timestamp time, std::int64_t tail) {
  parts_.highest_time = std::max(parts_.highest_time, time);
  const TimedKey parts{key_, time, tail};
  return {parts_.layout.join(parts, written_key_), rules().window_of(parts), time < first_visible()};
}

void WindowOperator::add_to(Timestamp time) {
  if (values().add(row_to_write(time, 0)) && emitter_) emitter_->on_created({key_, time});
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
