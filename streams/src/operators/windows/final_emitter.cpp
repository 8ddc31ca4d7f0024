#include "streams/src/operators/windows/final_emitter.hpp"

#include <algorithm>
#include <utility>

#include <weir/streams/streams_config.hpp>

#include "streams/src/base/arithmetic.hpp"

namespace weir::detail {

FinalEmitter::FinalEmitter(const WindowingParts& parts)
    : parts_(parts),
      context_(*wiring_of(parts.node).context),
      time_(time_of(context_)),
      index_(DueIndex::of(context_, parts.store)) {
  if (parts.rules.kind == WindowKind::time) close_time_offset_ = parts.rules.length - 1;
  if (parts.rules.kind == WindowKind::sliding) close_time_offset_ = parts.rules.length;
  const Timestamp close_time = context_.commit_metadata(parts.store).value_or(0);
  place_.time = std::max(close_time, close_time_offset_) - close_time_offset_;
  place_.rows = rows_to_skip_ = time_.rows_released_at(parts.store, place_.time);
  is_between_slices_ = place_.rows > 0;
  if (is_between_slices_) time_.ask_for_another_turn();
  parts_.notes.emitted_before = place_.time + (is_between_slices_ ? 1 : 0);
  if (parts.highest_time < place_.time) return;
  unlisted_from_ = StoreLayout::segment_key(parts.layout.segment_of(place_.time));
  unlisted_end_ = StoreLayout::segment_key(parts.layout.segment_of(parts.highest_time) + 1);
}

bool FinalEmitter::emit_if_due(Timestamp first_open) {
  if (first_open <= place_.time) return false;
  const StoreLayout& layout = parts_.layout;
  const Timestamp now = context_.wall_clock_time();
  const bool waits =
      !is_between_slices_ && now < next_due_ && layout.segment_of(first_open) == layout.segment_of(place_.time);
  const bool has_waited = std::exchange(is_waiting_, waits);
  if (waits) return false;

  const auto has_due = [&] { return !index_.empty() && index_.front().time < first_open; };
  WorkSlice slice;
  const bool is_listed = list_inherited(layout.segment_of(first_open - 1), slice);
  bool has_emitted = false;
  while (is_listed && has_due() && !slice.is_over()) has_emitted |= emit_next(slice);
  is_between_slices_ = !is_listed || has_due();
  if (is_between_slices_) {
    context_.set_commit_metadata(parts_.store, time_after(place_.time, close_time_offset_));
    time_.ask_for_another_turn();
  } else {
    skip_to(first_open);
  }
  if (has_emitted && !has_waited) next_due_ = time_after(now, context_.config().emit_interval.count());
  return has_emitted;
}

bool FinalEmitter::emit_next(WorkSlice& slice) {
  const Timestamp time = index_.front().time;
  const std::string_view storage_key = parts_.layout.join({index_.front().key, time, index_.front().tail}, buffer_);
  index_.pop();
  const auto row = time >= place_.time ? parts_.rows.get(storage_key) : std::nullopt;
  slice.count_row(storage_key.size() + (row ? row->value.size() : 0));
  if (!row) return false;
  if (time > place_.time) {
    place_ = {time, 0};
    rows_to_skip_ = 0;
  }
  if (rows_to_skip_ > 0) {
    --rows_to_skip_;
    return false;
  }
  ++place_.rows;
  parts_.notes.emitted_before = time + 1;
  parts_.values.emit({storage_key, row->value, row->timestamp});
  return true;
}

void FinalEmitter::skip_to(Timestamp first_open) {
  place_ = {first_open, 0};
  rows_to_skip_ = 0;
  parts_.notes.emitted_before = first_open;
  context_.set_commit_metadata(parts_.store, time_after(first_open, close_time_offset_));
}

// A result's timestamp is no earlier than its row's time.
Hold FinalEmitter::hold() const {
  return {round_up(place_.time, parts_.rules.closing().grid), parts_.highest_time < place_.time};
}

// It reads below the cache, which has no inherited rows of its own, and would keep its writes in order from then on.
bool FinalEmitter::list_inherited(std::int64_t segment, WorkSlice& slice) {
  if (unlisted_from_ >= unlisted_end_) return true;
  const std::string end = std::min(unlisted_end_, StoreLayout::segment_key(segment + 1));
  while (unlisted_from_ < end && !slice.is_over()) {
    const auto row = parts_.rows.flushed().first_in({unlisted_from_, end});
    if (!row) {
      unlisted_from_ = end;
      break;
    }
    slice.count_row(row->key.size() + row->value.size());
    unlisted_from_.assign(row->key).push_back('\0');
    on_created(parts_.layout.split(row->key, buffer_));
  }
  return unlisted_from_ >= end;
}

}  // namespace weir::detail
