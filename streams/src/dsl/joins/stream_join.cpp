#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <weir/streams/detail/stream_join.hpp>
#include <weir/streams/streams_config.hpp>

#include "streams/src/dsl/joins/join_stores.hpp"

namespace weir::detail {
namespace {

using Arrival = streams::Record<JoinPart, JoinPart>;

std::int64_t saturated_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return b > 0 ? std::numeric_limits<std::int64_t>::max() : std::numeric_limits<std::int64_t>::min();
}

/// How much later than a record of `side` its partners may be.
std::int64_t reach(const streams::JoinWindows& windows, JoinSide side) {
  return (side == JoinSide::left ? windows.after : windows.before).count();
}

JoinPair pair_of(JoinSide side, const JoinPart& own, const JoinPart& other) {
  return side == JoinSide::left ? JoinPair{own, other} : JoinPair{other, own};
}

struct PairingSpec {
  JoinKind kind = JoinKind::inner;
  JoinSide side = JoinSide::left;
  streams::JoinWindows windows{};
  std::string partner_store{};
  /// Empty in an inner join.
  std::string unmatched_store{};
};

/// Pairs the records of one stream with those that the other has stored.
class PairRecords final : public streams::Processor<JoinPart, JoinPart, JoinPart, JoinPair> {
 public:
  explicit PairRecords(PairingSpec spec) : spec_(std::move(spec)) {}

  void init() override {
    partners_ = raw_store<JoinWindowStore>(context(), spec_.partner_store);
    if (spec_.kind != JoinKind::inner) unmatched_ = raw_store<UnmatchedStore>(context(), spec_.unmatched_store);
  }

  void process(const Arrival& record) override {
    const Timestamp time = record.timestamp;
    const bool preserved = is_preserved(spec_.kind, spec_.side);
    if (unmatched_ != nullptr) times().stream_time = std::max(times().stream_time, time);
    if (!record.value.bytes || (!record.key.bytes && !preserved)) return count_dropped(*this);
    if (!record.key.bytes) return emit_alone(record);
    if (unmatched_ != nullptr && time == times().stream_time && is_scan_due()) emit_closed(record);

    const Timestamp to = std::max<Timestamp>(saturated_sum(time, reach(spec_.windows, spec_.side)), 0);
    if (emit_pairs(record, to) || !preserved) return;
    if (to < times().stream_time) return emit_alone(record);
    times().watched = std::min(times().watched.value_or(time), time);
    unmatched_->add({time, spec_.side, *record.key.bytes}, *record.value.bytes, time);
  }

 private:
  UnmatchedStore::Times& times() { return unmatched_->times(); }

  void emit_alone(const Arrival& record) { forward(record.with_value(pair_of(spec_.side, record.value, {}))); }

  /// Returns whether there were any.
  bool emit_pairs(const Arrival& record, Timestamp to) {
    const JoinSide other_side = opposite(spec_.side);
    const Timestamp from = saturated_sum(record.timestamp, -reach(spec_.windows, other_side));
    bool found = false;
    partners_->for_each(*record.key.bytes, from, to, [&](std::string_view value, Timestamp time) {
      found = true;
      // The next use of any store may end the view.
      partner_ = value;
      if (is_preserved(spec_.kind, other_side)) {
        unmatched_->erase_if_present({time, other_side, *record.key.bytes}, record.timestamp);
      }
      forward({record.key, pair_of(spec_.side, record.value, {partner_}), std::max(record.timestamp, time),
               record.headers});
    });
    return found;
  }

  std::int64_t wait_of(JoinSide side) const {
    return saturated_sum(reach(spec_.windows, side), spec_.windows.grace.count());
  }

  bool is_open(Timestamp time, JoinSide side) { return saturated_sum(time, wait_of(side)) >= times().stream_time; }

  bool is_scan_due() {
    // With nothing to watch, as after a restart, Java scans if its own side's records wait at all.
    const bool may_have_closed = times().watched ? !is_open(*times().watched, spec_.side) : wait_of(spec_.side) > 0;
    return may_have_closed && context().wall_clock_time() >= times().next_scan;
  }

  /// Emits the waiting records that no partner can reach any more.
  void emit_closed(const Arrival& trigger) {
    times().next_scan = saturated_sum(context().wall_clock_time(), context().config().emit_interval.count());
    times().watched = time_to_watch();
    const bool right_closes_first = spec_.kind == JoinKind::outer && wait_of(JoinSide::right) < wait_of(JoinSide::left);
    const JoinSide sooner = right_closes_first ? JoinSide::right : JoinSide::left;
    for (const Unmatched* entry = unmatched_->first(); entry != nullptr && !is_open(entry->timestamp, sooner);
         entry = unmatched_->next()) {
      if (!is_open(entry->timestamp, entry->side)) emit_unmatched(*entry, trigger);
    }
    erase_emitted(trigger);
  }

  /// The next scan waits for the newest record to close, or for the oldest that has open ones of both sides before it.
  /// That is later than need be, but it is when Java's results come.
  std::optional<Timestamp> time_to_watch() {
    const Unmatched* entry = spec_.kind == JoinKind::outer ? open_on_both_sides() : nullptr;
    if (entry != nullptr && entry->values.size() == 1) entry = unmatched_->next();
    if (entry == nullptr) entry = unmatched_->last();
    return entry != nullptr ? std::optional(entry->timestamp) : std::nullopt;
  }

  /// The later of the two sides' oldest open entries. Null unless both have one.
  const Unmatched* open_on_both_sides() {
    std::optional<JoinSide> seen;
    for (const Unmatched* entry = unmatched_->first(); entry != nullptr; entry = unmatched_->next()) {
      if (!is_open(entry->timestamp, entry->side)) continue;
      if (seen == opposite(entry->side)) return entry;
      seen = entry->side;
    }
    return nullptr;
  }

  void emit_unmatched(const Unmatched& entry, const Arrival& trigger) {
    for (const std::string_view value : entry.values) {
      forward({{entry.key}, pair_of(entry.side, {value}, {}), entry.timestamp, trigger.headers});
      erase_emitted(trigger);
    }
    emitted_key_ = entry.key;
    emitted_ = UnmatchedKey{entry.timestamp, entry.side, emitted_key_};
  }

  /// An entry is erased one step late, so that its changelog record has Java's place among the outputs.
  void erase_emitted(const Arrival& trigger) {
    if (const auto key = std::exchange(emitted_, std::nullopt)) unmatched_->erase_if_present(*key, trigger.timestamp);
  }

  PairingSpec spec_;
  JoinWindowStore* partners_ = nullptr;
  UnmatchedStore* unmatched_ = nullptr;
  std::string partner_;
  std::optional<UnmatchedKey> emitted_;
  std::string emitted_key_;
};

StoreSpec window_store(const StreamJoinSpec& join, const std::string& base) {
  StoreSpec store = join.store;
  store.name = base + "-store";
  store.window_size = saturated_sum(join.windows.before.count(), join.windows.after.count());
  store.layout = {StoreKind::window, saturated_sum(store.window_size, join.windows.grace.count())};
  // No key is written twice, so compaction would gain nothing.
  store.changelog_configs["cleanup.policy"] = "delete";
  store.make = maker_of<JoinWindowStore>(store.layout);
  return store;
}

StoreSpec unmatched_store(const StreamJoinSpec& join, const std::string& left_node) {
  StoreSpec store = join.store;
  store.name = store.name.empty()
                   ? fmt::format("KSTREAM-OUTERSHARED{}-store", left_node.substr(left_node.rfind('-')))
                   : fmt::format("{}-{}-shared-join-store", store.name, join.kind == JoinKind::left ? "left" : "outer");
  store.check_restored = [](const RecordView& record) {
    Unmatched unmatched;
    return read_unmatched(record.key.value_or(""), record.value, unmatched);
  };
  store.make = maker_of<UnmatchedStore>();
  return store;
}

void check(Draft& draft, const StreamJoinSpec& join, const std::string& node) {
  const auto& [before, after, grace] = join.windows;
  const auto fail = [&](std::string_view what) { draft.fail(fmt::format("the join '{}' {}", node, what)); };
  if (saturated_sum(before.count(), after.count()) < 0) fail("has a negative window: add up `before` and `after`");
  if (grace.count() < 0) fail("has a negative grace");
  if (join.lacks_serde) fail("lacks a serde for a key or value: pass one in its StreamJoined");
}

}  // namespace

void JoinEntrance::init(Node& node) {
  wiring_ = &wiring_of(node);
  store_ = raw_store<JoinWindowStore>(*wiring_->context, store_name_);
}

void JoinEntrance::admit(const Arrival& record) {
  forward_to_children(*wiring_, record);
  if (record.key.bytes) store_->put(*record.key.bytes, record.value.bytes, record.timestamp, record.headers);
}

std::string add_stream_join(Draft& draft, const StreamJoinSpec& join) {
  const bool is_inner = join.kind == JoinKind::inner;
  const bool is_outer = join.kind == JoinKind::outer;
  const std::string left_suffix = is_outer ? "-outer-this-join" : "-this-join";
  const std::string right_suffix = is_inner ? "-other-join" : "-outer-other-join";
  const auto left_entrance = draft.name("KSTREAM-WINDOWED-", join.name, "-this-windowed");
  const auto right_entrance = draft.name("KSTREAM-WINDOWED-", join.name, "-other-windowed");
  const auto left_generated = draft.name(is_outer ? "KSTREAM-OUTERTHIS-" : "KSTREAM-JOINTHIS-");
  const auto right_generated = draft.name(is_inner ? "KSTREAM-JOINOTHER-" : "KSTREAM-OUTEROTHER-");
  const auto merge = draft.name("KSTREAM-MERGE-", join.name, "-merge");
  const auto left_name = [&](const std::string& base) { return base.empty() ? left_generated : base + left_suffix; };
  const auto right_name = [&](const std::string& base) { return base.empty() ? right_generated : base + right_suffix; };
  check(draft, join, merge);
  draft.copartition({join.left.node, join.right.node});

  const auto enter = [&](const StreamJoinSpec::Input& input, const std::string& node, const StoreSpec& store) {
    draft.add_store(store);
    draft.add({.name = node, .parents = {input.node}, .stores = {store.name}, .keeps_null_keys = !is_inner},
              input.enter(store.name));
    return store.name;
  };
  const auto left_store = enter(join.left, left_entrance, window_store(join, left_name(join.store.name)));
  const auto right_store = enter(join.right, right_entrance, window_store(join, right_name(join.store.name)));
  const StoreSpec shared = is_inner ? StoreSpec{} : unmatched_store(join, left_generated);
  if (!is_inner) draft.add_store(shared);

  const auto pair = [&](JoinSide side, const std::string& node, const std::string& parent, const std::string& store) {
    Step step{node, {parent}, {store}};
    if (!is_inner) step.stores.push_back(shared.name);
    return draft.add(step, make_operator<PairRecords>(PairingSpec{join.kind, side, join.windows, store, shared.name}));
  };
  const auto left = pair(JoinSide::left, left_name(join.name), left_entrance, right_store);
  const auto right = pair(JoinSide::right, right_name(join.name), right_entrance, left_store);
  return draft.add({merge, {left, right}}, join.join_pairs);
}

}  // namespace weir::detail
