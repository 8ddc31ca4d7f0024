#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/aggregation.hpp>
#include <weir/streams/detail/operators/functions.hpp>
#include <weir/streams/dsl/handles.hpp>

namespace weir::streams {

/// A stream that is ready to be aggregated by key. Without windows, records with a null key or value are dropped, so
/// functions get neither as an optional. A result's timestamp is the highest among its records.
template <class K, class V>
class GroupedStream {
  using Key = detail::NonNull<K>;
  using Value = detail::NonNull<V>;

 public:
  explicit GroupedStream(detail::GroupedPlace<K, V> grouped) : grouped_(std::move(grouped)) {}

  /// The number of records of each key.
  template <detail::NodeName Name = std::string>
  Table<Key, std::int64_t> count(Name name = {}) const {
    return add_count(detail::no_store_options<Key, std::int64_t>(), std::move(name));
  }
  Table<Key, std::int64_t> count(Materialized<Key, std::int64_t> store, std::string name = {}) const {
    // Java skips a number here.
    if (store.name.empty()) grouped_.at.draft->name({});
    return add_count(std::move(store), std::move(name));
  }

  /// A key's first value is stored as it is, and later ones go to `reducer(V& aggregate, const V& value)`. That may
  /// work in place or return the result, as an aggregator may.
  template <class F>
  Table<Key, Value> reduce(F reducer, Materialized<Key, Value> store = detail::no_store_options<Key, Value>(),
                           std::string name = {}) const {
    store.value_serde = store.value_serde.or_else(grouped_.at.value_serde);
    return add("KSTREAM-REDUCE-", std::nullopt, detail::ReduceFold<F>{std::move(reducer)}, std::move(store),
               std::move(name));
  }

  /// Each key starts from a copy of `initial`. `aggregator(const K& key, const V& value, A& aggregate)` either updates
  /// the aggregate in place and returns nothing or a `RowAction`, or it returns the new aggregate, in which case an
  /// empty optional deletes the row.
  template <class A, class F>
  Table<Key, A> aggregate(const A& initial, F aggregator, std::type_identity_t<Materialized<Key, A>> store = {},
                          std::string name = {}) const {
    return add("KSTREAM-AGGREGATE-", initial, detail::AggregateFold<F>{std::move(aggregator)}, std::move(store),
               std::move(name));
  }

  /// Takes `TimeWindows`, `SlidingWindows` or `SessionWindows`.
  template <class Windows>
  WindowedStream<K, V, Windows> windowed_by(const Windows& windows) const {
    return {grouped_, windows};
  }

  /// Starts an aggregation of several streams into one `A`, as in `cogroup<Customer>(add_order)`.
  template <class A, class F>
  CogroupedStream<Key, A> cogroup(F aggregator) const {
    return CogroupedStream<Key, A>({grouped_.at.draft, grouped_.at.key_serde}).cogroup(*this, std::move(aggregator));
  }

 private:
  friend const detail::GroupedPlace<K, V>& place_of(const GroupedStream& stream) { return stream.grouped_; }

  Table<Key, std::int64_t> add_count(Materialized<Key, std::int64_t> store, std::string name) const {
    return add("KSTREAM-AGGREGATE-", std::int64_t{0}, detail::CountFold{}, std::move(store), std::move(name));
  }

  template <class A, class Fold>
  Table<Key, A> add(std::string_view prefix, const std::type_identity_t<std::optional<A>>& initial, const Fold& fold,
                    Materialized<Key, A> store, std::string name) const {
    const auto& draft = grouped_.at.draft;
    store.name = draft->store_name(prefix, store.name);
    store.key_serde = store.key_serde.or_else(grouped_.at.key_serde);
    auto table = detail::stored_table(draft, draft->name(prefix, std::move(name)), store);
    detail::add_aggregation(*draft, grouped_.grouping, {.name = table.node, .table = table.state},
                            detail::aggregate_input<K, V, Value, A>(fold, detail::key_aggregation<Key, A>(initial)));
    return Table<Key, A>(std::move(table));
  }

  detail::GroupedPlace<K, V> grouped_;
};

}  // namespace weir::streams
