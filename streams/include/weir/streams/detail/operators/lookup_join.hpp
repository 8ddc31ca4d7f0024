#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/functions.hpp>
#include <weir/streams/detail/operators/joiner.hpp>
#include <weir/streams/detail/operators/table_place.hpp>
#include <weir/streams/dsl/global_table.hpp>
#include <weir/streams/dsl/handles.hpp>
#include <weir/streams/dsl/join_options.hpp>

// Joins of a stream with a table or a global table.

namespace weir::detail {

struct OwnKey {
  template <class K, class V>
  const K& operator()(const K& key, const V& /*value*/) const {
    return key;  // NOLINT(bugprone-return-const-ref-from-parameter): the key outlives the lookup.
  }
};

/// Looks up the row that `Select` chooses for each record.
template <class K, class V, class TableKey, class OutKey, class Select, class J>
class LookupJoin final : public streams::Processor<K, V, OutKey, JoinResult<J>> {
  using Row = typename J::RightValue;

 public:
  LookupJoin(TableView<TableKey, Row> view, Select select, J joiner)
      : view_(std::move(view)), select_(std::move(select)), joiner_(std::move(joiner)) {}

  void init() override { table_ = view_.open(this->context()); }

  void process(const streams::Record<K, V>& record) override {
    const auto* value = non_null(record.value);
    if (value == nullptr) return count_dropped(*this, Drop::null_value);
    const auto& selected = call_on_record(select_, record.key, *value);
    const TableKey* table_key = non_null(selected);
    if (table_key == nullptr && J::kind == JoinKind::inner) return count_dropped(*this, Drop::null_key);
    const Row* row = table_key != nullptr ? table_->get(*table_key).value : nullptr;
    if (row == nullptr && J::kind == JoinKind::inner) return;
    const OutKey& key = out_key(record.key);
    this->forward({key, joiner_(&key, value, row), record.timestamp, record.headers});
  }

 private:
  static const OutKey& out_key(const K& key) {
    if constexpr (std::is_same_v<OutKey, K>) {
      return key;  // NOLINT(bugprone-return-const-ref-from-parameter): the record outlives the call.
    } else {
      return *key;
    }
  }

  TableView<TableKey, Row> view_;
  std::unique_ptr<ValueGetter<TableKey, Row>> table_;
  Select select_;
  J joiner_;
};

template <JoinKind Kind, class K, class V, class TableKey, class Row, class F>
auto join_table(Place<K, V> stream, const TablePlace<TableKey, Row>& table, F function,
                const streams::Joined<NonNull<K>, NonNull<V>>& options) {
  static_assert(std::is_same_v<NonNull<K>, TableKey>, "both sides of a join must have the same key type");
  using OutKey = std::conditional_t<Kind == JoinKind::inner, NonNull<K>, K>;
  using J = Joiner<Kind, OutKey, NonNull<V>, Row, F>;
  Draft& draft = *stream.draft;
  draft.require_same(*table.draft);
  if (stream.rekeyed) {
    const bool is_named = !options.name.empty();
    stream = repartition(stream, is_named ? options.name : stream.node, {options.key_serde, options.value_serde},
                         is_named ? Reuse::never : Reuse::in_place);
  }
  draft.copartition({stream.node, table.node});
  const TableView<TableKey, Row> view = table.view();
  auto node =
      draft.add({.name = draft.name(Kind == JoinKind::inner ? "KSTREAM-JOIN-" : "KSTREAM-LEFTJOIN-", options.name),
                 .parents = {stream.node},
                 .stores = view.stores,
                 .keeps_null_keys = Kind == JoinKind::left,
                 .role = Role::lookup},
                make_operator<LookupJoin<K, V, TableKey, OutKey, OwnKey, J>>(view, OwnKey{}, J(std::move(function))));
  return streams::Stream<OutKey, JoinResult<J>>(
      {stream.draft, std::move(node), false, options.key_serde.or_else(stream.key_serde)});
}

template <JoinKind Kind, class K, class V, class TableKey, class Row, class Select, class F>
auto join_global_table(const Place<K, V>& stream, const GlobalPlace<TableKey, Row>& table, Select select, F function,
                       std::string name) {
  static_assert(std::is_same_v<NonNull<Mapped<Select, K, NonNull<V>>>, TableKey>,
                "the key selector must return the global table's key type");
  using J = Joiner<Kind, K, NonNull<V>, Row, F>;
  Draft& draft = *stream.draft;
  draft.require_same(*table.draft);
  // Java gives an inner join this prefix too.
  auto node = draft.add(
      {.name = draft.name("KSTREAM-LEFTJOIN-", std::move(name)),
       .parents = {stream.node},
       .keeps_null_keys = Kind == JoinKind::left},
      make_operator<LookupJoin<K, V, TableKey, K, Select, J>>(table.view, std::move(select), J(std::move(function))));
  return streams::Stream<K, JoinResult<J>>({stream.draft, std::move(node), stream.rekeyed, stream.key_serde});
}

}  // namespace weir::detail
