
#include <fmt/core.h>

#include <weir/streams/detail/operators/stream_join.hpp>
#include <weir/streams/detail/operators/windowing.hpp>

#include "streams/src/operators/joins/join_pairing.hpp"
#include "streams/src/operators/joins/join_stores.hpp"

namespace weir::detail {
namespace {

StoreSpec window_store(const StreamJoinSpec& join, const std::string& name, const std::string& clock) {
  StoreSpec store = join.store;
  store.name = name;
  store.clock = clock;
  store.expiry_delay = expiry_delay_of(join.windows);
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
  if (join.idle_timeout && join.kind == JoinKind::inner) fail("is an inner join, which has no use for an idle timeout");
  check_idle_timeout(join.idle_timeout, draft);
  if (join.lacks_serde) fail("lacks a serde for a key or value: pass one in its StreamJoined");
}

}  // namespace

void JoinEntrance::init(Node& node) {
  node_ = &node;
  store_ = raw_store<JoinWindowStore>(*wiring_of(node).context, store_name_);
  for (Node* child : wiring_of(node).children) {
    if (auto* pairing = dynamic_cast<JoinPairing*>(child)) pairing_ = pairing;
  }
}

Node* JoinEntrance::admit(const streams::Record<JoinPart, JoinPart>& record) {
  if (!pairing_->is_in_time(record)) return count_late(*node_);
  forward_to_children(wiring_of(*node_), record);
  if (record.key.bytes) store_->put(*record.key.bytes, record.value.bytes, record.timestamp, record.headers);
  return nullptr;
}

std::string add_late_for_join(Draft& draft, const std::string& stream, Operator outlet) {
  const std::string entrance = draft.join_entrance_of(stream);
  if (!entrance.empty()) return draft.late_records_of(entrance, std::move(outlet));
  draft.fail("late_records() on a stream must be called after it was joined with another stream");
  return {};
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

  const JoinStores stores{left_name(join.store.name) + "-store", right_name(join.store.name) + "-store"};
  const auto enter = [&](const StreamJoinSpec::Input& input, const std::string& node, const StoreSpec& store) {
    draft.add_store(store);
    draft.add({.name = node,
               .parents = {input.node},
               .stores = {store.name},
               .keeps_null_keys = !is_inner,
               .needs = Needs::every_update},
              input.enter(store.name, stores));
    draft.enter_join(input.stream, node);
  };
  const std::string& clock = stores.left;
  enter(join.left, left_entrance, window_store(join, stores.left, clock));
  enter(join.right, right_entrance, window_store(join, stores.right, clock));
  const StoreSpec shared = is_inner ? StoreSpec{} : unmatched_store(join, left_generated);
  if (!is_inner) draft.add_store(shared);

  const auto pair = [&](JoinSide side, const std::string& node, const std::string& parent, const std::string& store) {
    Step step{.name = node, .parents = {parent}, .stores = {store}, .role = Role::clocked};
    if (!is_inner) step.stores.push_back(shared.name);
    return draft.add(step, make_operator<JoinPairing>(JoinPairing::Spec{join.kind, side, join.windows,
                                                                        join.idle_timeout, clock, store, shared.name}));
  };
  const auto left = pair(JoinSide::left, left_name(join.name), left_entrance, stores.right);
  const auto right = pair(JoinSide::right, right_name(join.name), right_entrance, stores.left);
  return draft.add({merge, {left, right}}, join.join_pairs(stores));
}

}  // namespace weir::detail
