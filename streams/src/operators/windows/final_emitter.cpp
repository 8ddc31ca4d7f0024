#include "streams/src/operators/windows/final_emitter.hpp"

#include <algorithm>
#include <utility>

#include <weir/streams/streams_config.hpp>

#include "streams/src/base/arithmetic.hpp"

namespace weir::detail {

FinalEmitter::FinalEmitter(const WindowingParts& parts) : parts_(parts), context_(*wiring_of(parts.node).context) {
  if (parts.rules.kind == WindowKind::time) close_time_offset_ = parts.rules.length - 1;
  if (parts.rules.kind == WindowKind::sliding) close_time_offset_ = parts.rules.length;
  const Timestamp close_time = context_.commit_metadata(parts.store).value_or(0);
  emitted_before_ = std::max(close_time, close_time_offset_) - close_time_offset_;
  parts_.notes.emitted_before = emitted_before_;
}

bool FinalEmitter::emit_if_due(Timestamp first_open) {
  if (first_open <= emitted_before_) return false;
  const StoreLayout& layout = parts_.layout;
  const Timestamp now = context_.wall_clock_time();
  const bool waits = now < next_due_ && layout.segment_of(first_open) == layout.segment_of(emitted_before_);
  const bool has_waited = std::exchange(is_waiting_, waits);
  if (waits) return false;

  index_through(layout.segment_of(first_open - 1));
  bool has_emitted = false;
  while (!index_.empty() && std::get<0>(*index_.begin()) < first_open) {
    const auto& [time, tail, key] = *index_.begin();
    const std::string_view storage_key = layout.join({key, time, tail}, buffer_);
    parts_.notes.emitted_before = time + 1;
    index_.erase(index_.begin());
    if (const auto row = parts_.rows.get(storage_key)) {
      parts_.values.emit({storage_key, row->value, row->timestamp});
      has_emitted = true;
    }
  }
  skip_to(first_open);
  if (has_emitted && !has_waited) next_due_ = time_after(now, context_.config().emit_interval.count());
  return has_emitted;
}

void FinalEmitter::skip_to(Timestamp first_open) {
  parts_.notes.emitted_before = emitted_before_ = first_open;
  context_.set_commit_metadata(parts_.store, time_after(first_open, close_time_offset_));
}

// A result's timestamp is no earlier than its row's time.
Hold FinalEmitter::hold() const {
  return {round_up(emitted_before_, parts_.rules.closing().grid), parts_.highest_time < emitted_before_};
}

void FinalEmitter::index_through(std::int64_t segment) {
  if (segment <= last_indexed_segment_) return;
  const StoreLayout& layout = parts_.layout;
  std::string from = StoreLayout::segment_key(std::max(last_indexed_segment_ + 1, layout.segment_of(emitted_before_)));
  const std::string end = StoreLayout::segment_key(segment + 1);
  while (const auto row = parts_.rows.first_in({from, end})) {
    const TimedKey parts = layout.split(row->key, buffer_);
    if (parts.time >= emitted_before_) index_.emplace(parts.time, parts.tail, parts.key);
    from.assign(row->key).push_back('\0');
  }
  last_indexed_segment_ = segment;
}

}  // namespace weir::detail
