#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/streams/detail/operators/place.hpp>

namespace weir::detail {

/// For the `init()` of a node that forwards what `cache` flushes: time downstream must not pass the writes that wait.
void hold_time_for(Node& node, const Cache& cache);

/// What a table forwards for a key.
template <class V>
struct Change {
  /// Null if the row was deleted.
  const V* value = nullptr;
  /// Null if there was no row, or if old values are not enabled.
  const V* old = nullptr;
};

/// Valid until the next call to the getter that gave it, or the next write to the table.
template <class V>
struct Found {
  /// Null if the table has no such row.
  const V* value = nullptr;
  Timestamp timestamp = no_timestamp;
};

/// One processor's way to look up the rows of a table.
template <class K, class V>
class ValueGetter {
 public:
  virtual ~ValueGetter() = default;
  virtual Found<V> get(const K& key) = 0;
  /// From now on, gives rows as the table last forwarded them, without the writes that a cache still holds back.
  virtual void follow_forwarded() {}
  /// While a change of the row is being forwarded, what it was before. That is null unless old values are enabled.
  virtual std::optional<const V*> before(const K& key) = 0;
  /// The row's bytes as they were last forwarded, if a store holds just this table. Valid until the next call to that.
  virtual NullableBytes stored_bytes(const K& /*key*/) { return std::nullopt; }
};

template <class K, class V>
struct TableView {
  /// The processor that looks up rows must be connected to these.
  std::vector<std::string> stores{};
  /// For that processor's `init()`.
  std::function<std::unique_ptr<ValueGetter<K, V>>(streams::ProcessorContext&)> open{};
};

/// A node of a draft that gives `Record<K, Change<V>>`.
template <class K, class V>
struct TablePlace {
  std::shared_ptr<Draft> draft{};
  std::string node{};
  std::shared_ptr<TableState> state{};
  /// Call it only for a lookup that will be made: it materialises the tables that the lookup reads.
  std::function<TableView<K, V>()> view{};
  streams::AnySerde<K> key_serde{if_any};
  streams::AnySerde<V> value_serde{if_any};
};

template <class K, class V>
class StoreGetter final : public ValueGetter<K, V> {
 public:
  StoreGetter(streams::ProcessorContext& context, const std::string& store, std::optional<std::int64_t> time_to_live)
      : context_(context), store_(context.store<K, V>(store)), time_to_live_(time_to_live) {}

  Found<V> get(const K& key) override {
    const std::string_view bytes = storage_key(store_, key);
    const auto* row = flushed_ ? rows_of(store_).find_flushed(bytes, *flushed_) : rows_of(store_).find(bytes);
    return row != nullptr && !has_expired(*row) ? Found<V>{&row->value, row->timestamp} : Found<V>{};
  }

  void follow_forwarded() override { flushed_ = std::make_unique<Row<V>>(); }

  std::optional<const V*> before(const K& key) override {
    const Forwarding<V>* change = rows_of(store_).forwarding();
    return change != nullptr && change->key == storage_key(store_, key) ? std::optional(change->old) : std::nullopt;
  }

  NullableBytes stored_bytes(const K& key) override {
    const auto stored = rows_of(store_).flushed().get(storage_key(store_, key));
    return stored ? NullableBytes(stored->value) : std::nullopt;
  }

 private:
  /// Whoever follows what is forwarded hears of an expiry when the row is erased.
  bool has_expired(const Row<V>& row) const {
    return time_to_live_ && !flushed_ && row.timestamp <= context_.stream_time() - *time_to_live_;
  }

  streams::ProcessorContext& context_;
  streams::KeyValueStore<K, V>& store_;
  std::optional<std::int64_t> time_to_live_;
  std::unique_ptr<Row<V>> flushed_;
};

/// `table` may still be given a time to live.
template <class K, class V>
TableView<K, V> store_view(const std::string& store, const std::shared_ptr<const TableState>& table = nullptr) {
  return {{store}, [store, table](streams::ProcessorContext& context) {
            return std::unique_ptr<ValueGetter<K, V>>(
                new StoreGetter<K, V>(context, store, table ? table->time_to_live : std::nullopt));
          }};
}

/// Options that choose nothing, and compile for types without a serde.
template <class K, class V>
streams::Materialized<K, V> no_store_options() {
  return {.key_serde = streams::AnySerde<K>(if_any), .value_serde = streams::AnySerde<V>(if_any)};
}

/// A table with a key-value store, which must be named. Unless it is `materialized`, it gets the store only once
/// something needs lookups or old values. The caller adds the node, with the result's `state` as its Step's table.
template <class K, class V>
TablePlace<K, V> stored_table(std::shared_ptr<Draft> draft, std::string node, const streams::Materialized<K, V>& store,
                              bool materialized = true) {
  auto state = std::make_shared<TableState>();
  state->store = store_spec(store);
  state->materialized = materialized;
  state->can_expire = true;
  state->lacks_serde = store.key_serde.is_missing() || store.value_serde.is_missing();
  const auto view = [state] {
    state->materialized = true;
    return store_view<K, V>(state->store->name, state);
  };
  return {std::move(draft), std::move(node), state, view, store.key_serde, store.value_serde};
}

}  // namespace weir::detail
