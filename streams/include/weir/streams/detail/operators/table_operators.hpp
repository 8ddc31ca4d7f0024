#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <weir/streams/detail/operators/functions.hpp>
#include <weir/streams/detail/operators/table_writer.hpp>

// The processors that make a table, and those behind its operators.

namespace weir::detail {

/// Takes each record as the new value of its key, and a null value as a delete.
template <class K, class V>
class TableSource final : public streams::Processor<K, V, NonNull<K>, Change<NonNull<V>>> {
 public:
  explicit TableSource(const LateSettings& settings) : writer_(settings) {}

  void init() override { writer_.init(*this); }

  void process(const streams::Record<K, V>& record) override {
    const auto* key = non_null(record.key);
    if (key == nullptr) return count_dropped(*this, Drop::null_key);
    writer_.put({*key, {non_null(record.value)}, record.timestamp, record.headers});
  }

 private:
  TableWriter<NonNull<K>, NonNull<V>> writer_;
};

template <class K, class V>
class ToStream final : public streams::Processor<K, Change<V>, K, std::optional<V>> {
 public:
  void process(const streams::Record<K, Change<V>>& record) override {
    if (record.value.value != nullptr) {
      value_ = *record.value.value;
    } else {
      value_.reset();
    }
    this->forward(record.with_value(value_));
  }

 private:
  // A member, so that its memory is reused.
  std::optional<V> value_;
};

// A derivation turns a row of one table into the row of another, or into null. Its result is valid until its next call.

template <class K, class V, class F>
class FilterRow {
 public:
  using Result = V;
  /// Whether nothing is forwarded for a row that is known to have been absent and still is.
  static constexpr bool skips_absent = true;

  explicit FilterRow(F predicate) : predicate_(std::move(predicate)) {}

  const V* operator()(const K& key, const V* value) {
    return value != nullptr && call_predicate(predicate_, key, *value) ? value : nullptr;
  }

 private:
  F predicate_;
};

template <class K, class V, class F>
class MapRow {
  static_assert(!std::is_void_v<MappedValue<F, K, V>>, "the function must return the new value");

 public:
  using Result = NonNull<MappedValue<F, K, V>>;
  static constexpr bool skips_absent = false;

  explicit MapRow(F mapper) : mapper_(std::move(mapper)) {}

  const Result* operator()(const K& key, const V* value) {
    if (value == nullptr) return nullptr;
    result_ = call_on_value(mapper_, key, *value);
    return result_ ? &*result_ : nullptr;
  }

 private:
  F mapper_;
  std::optional<Result> result_;
};

/// A derived table that has no store.
template <class K, class V, class D>
class Derive final : public streams::Processor<K, Change<V>, K, Change<typename D::Result>> {
 public:
  Derive(const LateSettings& settings, const D& derivation)
      : old_values_(settings.old_values), derive_new_(derivation), derive_old_(derivation) {}

  void process(const streams::Record<K, Change<V>>& record) override {
    const Change<typename D::Result> change{derive_new_(record.key, record.value.value),
                                            old_values_ ? derive_old_(record.key, record.value.old) : nullptr};
    if (D::skips_absent && old_values_ && change.value == nullptr && change.old == nullptr) return;
    this->forward(record.with_value(change));
  }

 private:
  bool old_values_;
  D derive_new_;
  D derive_old_;
};

template <class K, class V, class D>
class DeriveAndStore final : public streams::Processor<K, Change<V>, K, Change<typename D::Result>> {
 public:
  DeriveAndStore(const LateSettings& settings, D derivation) : writer_(settings), derive_(std::move(derivation)) {}

  void init() override { writer_.init(*this); }

  void process(const streams::Record<K, Change<V>>& record) override {
    const auto* value = derive_(record.key, record.value.value);
    if (D::skips_absent && writer_.sends_old_values() && value == nullptr && writer_.find(record.key) == nullptr)
      return;
    writer_.put({record.key, {value}, record.timestamp, record.headers});
  }

 private:
  TableWriter<K, typename D::Result> writer_;
  D derive_;
};

template <class K, class V, class D>
class DerivedGetter final : public ValueGetter<K, typename D::Result> {
 public:
  DerivedGetter(std::unique_ptr<ValueGetter<K, V>> parent, D derivation)
      : parent_(std::move(parent)), derive_(std::move(derivation)) {}

  Found<typename D::Result> get(const K& key) override {
    const Found<V> found = parent_->get(key);
    const auto* value = derive_(key, found.value);
    return {value, value != nullptr ? found.timestamp : no_timestamp};
  }

  void follow_forwarded() override { parent_->follow_forwarded(); }

  std::optional<const typename D::Result*> before(const K& key) override {
    const auto value = parent_->before(key);
    return value ? std::optional(derive_(key, *value)) : std::nullopt;
  }

 private:
  std::unique_ptr<ValueGetter<K, V>> parent_;
  D derive_;
};

/// Adds a derived table whose lookups and old values come from `from`.
template <class K, class V, class D, class R = typename D::Result>
TablePlace<K, R> derive_table(const TablePlace<K, V>& from, std::string name, const D& derivation) {
  auto state = std::make_shared<TableState>();
  state->enable_upstream = upstream_of(from.state);
  if (D::skips_absent) state->enable_old_values(false);
  from.draft->add({.name = name, .parents = {from.node}, .table = state}, make_operator<Derive<K, V, D>>(derivation));
  const auto view = [parent_view = from.view, derivation] {
    TableView<K, V> parent = parent_view();
    return TableView<K, R>{
        parent.stores, [open = parent.open, derivation](streams::ProcessorContext& context) {
          return std::unique_ptr<ValueGetter<K, R>>(new DerivedGetter<K, V, D>(open(context), derivation));
        }};
  };
  return {from.draft, std::move(name), state, view, from.key_serde};
}

/// The same with a store, if that has a name. Otherwise only its serdes count.
template <class K, class V, class D, class R = typename D::Result>
TablePlace<K, R> derive_table(const TablePlace<K, V>& from, std::string_view prefix, std::string name,
                              const D& derivation, streams::Materialized<K, R> store) {
  from.draft->store_name(prefix, store.name);
  name = from.draft->name(prefix, std::move(name));
  store.key_serde = store.key_serde.or_else(from.key_serde);
  if (store.name.empty()) {
    TablePlace<K, R> table = derive_table(from, std::move(name), derivation);
    table.key_serde = store.key_serde;
    table.value_serde = store.value_serde;
    return table;
  }
  TablePlace<K, R> table = stored_table(from.draft, name, store);
  if (D::skips_absent) table.state->old_values = from.state->enable_old_values(false);
  from.draft->add({.name = std::move(name), .parents = {from.node}, .table = table.state},
                  make_operator<DeriveAndStore<K, V, D>>(derivation));
  return table;
}

}  // namespace weir::detail
