#include "streams/src/operators/joins/join_pairing.hpp"

#include <algorithm>
#include <limits>

#include "streams/src/operators/time/work_slice.hpp"

namespace weir::detail {
namespace {

constexpr JoinSide opposite(JoinSide side) { return side == JoinSide::left ? JoinSide::right : JoinSide::left; }

JoinPair pair_of(JoinSide side, const JoinPart& own, const JoinPart& other) {
  return side == JoinSide::left ? JoinPair{own, other} : JoinPair{other, own};
}

}  // namespace

std::int64_t saturated_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return b > 0 ? std::numeric_limits<std::int64_t>::max() : std::numeric_limits<std::int64_t>::min();
}

// A record is not late before its own time, even if its window lies wholly before that.
std::int64_t expiry_delay_of(const streams::JoinWindows& windows) {
  const std::int64_t shortest = std::min<std::int64_t>({windows.before.count(), windows.after.count(), 0});
  return time_after(-std::max(shortest, -end_of_time), 1);
}

void JoinPairing::init() {
  partners_ = raw_store<JoinWindowStore>(context(), spec_.partner_store);
  ClockUse use{.name = spec_.clock, .may_have_seen = partners_->inherited_time()};
  if (spec_.kind != JoinKind::inner) {
    unmatched_ = raw_store<UnmatchedStore>(context(), spec_.unmatched_store);
    unmatched_->set_records(opposite(spec_.side), *partners_);
    use.release = [this] { return emit_closed(); };
    if (spec_.idle_timeout) use.idling = {spec_.idle_timeout->count(), [this] { return time_when_all_have_closed(); }};
    time_of(context()).hold_back([this] {
      const Timestamp earliest = unmatched_->earliest();
      return Hold{earliest, earliest == end_of_time};
    });
  }
  clock_ = &time_of(context()).use_clock(std::move(use));
}

void JoinPairing::close() {
  if (unmatched_ != nullptr) unmatched_->complete_lists();
}

std::int64_t JoinPairing::reach(JoinSide side) const {
  return (side == JoinSide::left ? spec_.windows.after : spec_.windows.before).count();
}

std::pair<Timestamp, Timestamp> JoinPairing::window_of(Timestamp time, JoinSide side) const {
  return {saturated_sum(time, -reach(opposite(side))), saturated_sum(time, reach(side))};
}

JoinSide JoinPairing::sooner_side() const {
  const bool right_is_sooner = spec_.kind == JoinKind::outer && wait_of(JoinSide::right) < wait_of(JoinSide::left);
  return right_is_sooner ? JoinSide::right : JoinSide::left;
}

bool JoinPairing::is_in_time(const Arrival& record) {
  const Timestamp time = record.timestamp;
  if (time < 0) throw_negative_window();
  clock_->observe_to_store(time);
  emit_closed();
  if (time_after(time, spec_.windows.grace.count()) >= clock_->time()) [[likely]] {
    return true;
  }
  return is_open(time, spec_.side) && !(record.key.bytes && reaches_one_emitted_alone(*record.key.bytes, time));
}

bool JoinPairing::reaches_one_emitted_alone(std::string_view key, Timestamp time) const {
  const JoinSide other = opposite(spec_.side);
  if (!is_preserved(spec_.kind, other)) return false;
  // Earlier ones of this side may have expired, and whether they have must not matter.
  const Timestamp oldest_kept =
      time_before(clock_->time(), std::max<std::int64_t>(saturated_sum(reach(spec_.side), wait_of(other)), 0));
  const auto [from, to] = window_of(time, spec_.side);
  // The oldest partner decides: a record that is still kept and has matched it reaches all others that have closed.
  const auto partner = partners_->first_time(key, from, to);
  if (!partner || is_open(*partner, other)) return false;
  const auto [first, last] = window_of(*partner, other);
  return !unmatched_->records(spec_.side).first_time(key, std::max(first, oldest_kept), last);
}

void JoinPairing::process(const Arrival& record) {
  const bool preserved = is_preserved(spec_.kind, spec_.side);
  if (!record.value.bytes) return count_dropped(*this, Drop::null_value);
  if (!record.key.bytes && !preserved) return count_dropped(*this, Drop::null_key);
  if (!record.key.bytes) return forward(record.with_value(pair_of(spec_.side, record.value, {})));
  if (!emit_pairs(record) && preserved) {
    unmatched_->add({record.timestamp, spec_.side, *record.key.bytes}, *record.value.bytes);
    Timestamp& from = unmatched_->sooner_side_from;
    if (spec_.side == sooner_side()) from = std::min(from, record.timestamp);
  }
}

bool JoinPairing::emit_pairs(const Arrival& record) {
  const JoinSide other = opposite(spec_.side);
  const auto [from, to] = window_of(record.timestamp, spec_.side);
  Timestamp previous = no_timestamp;
  partners_->for_each(*record.key.bytes, from, to, [&](std::string_view value, Timestamp time) {
    // The next use of any store may end the view.
    partner_ = value;
    if (std::exchange(previous, time) != time && is_preserved(spec_.kind, other)) {
      unmatched_->erase_if_present({time, other, *record.key.bytes}, record.timestamp);
    }
    const JoinPart partner{.bytes = partner_, .store = &partners_->stored()};
    forward({record.key, pair_of(spec_.side, record.value, partner), std::max(record.timestamp, time), record.headers});
  });
  return previous != no_timestamp;
}

bool JoinPairing::emit_closed() {
  if (unmatched_ == nullptr) return false;
  const JoinSide sooner = sooner_side();
  if (unmatched_->earliest() == end_of_time || is_open(unmatched_->earliest(), sooner)) return false;

  bool has_emitted = false;
  WorkSlice slice;
  const Unmatched* entry = unmatched_->first_from(unmatched_->earliest());
  while (entry != nullptr && !is_open(entry->timestamp, sooner)) {
    if (is_open(entry->timestamp, entry->side)) {
      // So are all later ones of its side.
      const Timestamp from = unmatched_->sooner_side_from;
      entry = entry->timestamp < from ? unmatched_->first_from(from) : unmatched_->next();
      continue;
    }
    if (slice.is_over()) {
      time_of(context()).ask_for_another_turn();
      break;
    }
    const ByteStore* store = &unmatched_->stored();
    unmatched_->for_each_value(*entry, [&](std::string_view value) {
      slice.count_row(entry->key.size() + value.size());
      forward({{.bytes = entry->key, .store = store},
               pair_of(entry->side, {.bytes = value, .store = store}, {}),
               entry->timestamp});
    });
    unmatched_->erase_if_present(*entry, std::max(clock_->time(), entry->timestamp));
    has_emitted = true;
    entry = unmatched_->next();
  }
  unmatched_->sooner_side_from = entry != nullptr ? entry->timestamp : end_of_time;
  return has_emitted;
}

Timestamp JoinPairing::time_when_all_have_closed() const {
  const Timestamp earliest = unmatched_->earliest();
  if (earliest == end_of_time) return no_timestamp;
  const std::int64_t longest_wait = std::max(wait_of(JoinSide::left), wait_of(JoinSide::right));
  return saturated_sum(saturated_sum(std::max(clock_->seen(), earliest), longest_wait), 1);
}

}  // namespace weir::detail
