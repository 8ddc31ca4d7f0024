#pragma once

#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/table_aggregation.hpp>
#include <weir/streams/detail/table_operators.hpp>
#include <weir/streams/dsl/handles.hpp>

namespace weir::streams {

/// The latest value of each key. Its types are not optionals, and its operators' functions never see a null. They may
/// be called several times for one row, to look it up or to find its old value, so they must not keep state.
///
/// The result of `filter` or `map_values` has a store of its own only if it is given one with a name.
template <class K, class V>
class Table {
  template <class F>
  using MappedValue = detail::NonNull<detail::MappedValue<F, K, V>>;

 public:
  explicit Table(detail::TablePlace<K, V> at) : at_(std::move(at)) {}

  /// Keeps the rows for which `predicate(key, value)` is true. An update that fails it becomes a delete.
  template <class F, detail::NodeName Name = std::string>
  Table filter(F predicate, Name name = {}) const {
    auto table = detail::derive_table(at_, at_.draft->name("KTABLE-FILTER-", std::move(name)),
                                      detail::FilterRow<K, V, F>(std::move(predicate)));
    table.value_serde = at_.value_serde;
    return Table(std::move(table));
  }
  template <class F>
  Table filter(F predicate, Materialized<K, V> store, std::string name = {}) const {
    store.value_serde = store.value_serde.or_else(at_.value_serde);
    return Table(detail::derive_table(at_, "KTABLE-FILTER-", std::move(name),
                                      detail::FilterRow<K, V, F>(std::move(predicate)), std::move(store)));
  }

  template <class F, detail::NodeName Name = std::string>
  Table filter_not(F predicate, Name name = {}) const {
    return filter(detail::Negated<F>{std::move(predicate)}, std::move(name));
  }
  template <class F>
  Table filter_not(F predicate, Materialized<K, V> store, std::string name = {}) const {
    return filter(detail::Negated<F>{std::move(predicate)}, std::move(store), std::move(name));
  }

  /// `mapper` takes the value, or the key and the value, and returns the new value. An empty optional deletes the row.
  template <class F, detail::NodeName Name = std::string>
  Table<K, MappedValue<F>> map_values(F mapper, Name name = {}) const {
    return Table<K, MappedValue<F>>(detail::derive_table(at_, at_.draft->name("KTABLE-MAPVALUES-", std::move(name)),
                                                         detail::MapRow<K, V, F>(std::move(mapper))));
  }
  template <class F>
  Table<K, MappedValue<F>> map_values(F mapper, Materialized<K, MappedValue<F>> store, std::string name = {}) const {
    return Table<K, MappedValue<F>>(detail::derive_table(at_, "KTABLE-MAPVALUES-", std::move(name),
                                                         detail::MapRow<K, V, F>(std::move(mapper)), std::move(store)));
  }

  /// `selector(key, value)` returns a row's group and what it contributes to that, as a `std::pair`. If either is an
  /// empty optional, the row is in no group.
  template <class F, class Key = detail::GroupKey<F, K, V>, class Value = detail::GroupValue<F, K, V>>
  GroupedTable<Key, Value> group_by(F selector, const std::type_identity_t<Grouped<Key, Value>>& options = {}) const {
    auto node = at_.draft->add({at_.draft->name("KTABLE-SELECT-", options.name), {at_.node}},
                               detail::make_operator<detail::SelectGroup<K, V, F>>(std::move(selector)));
    at_.state->enable_old_values();
    return GroupedTable<Key, Value>({at_.draft, std::move(node), true, options.key_serde, options.value_serde},
                                    options.name);
  }

  /// Every update. A null value means that the key was deleted.
  Stream<K, std::optional<V>> to_stream(std::string name = {}) const {
    auto node = at_.draft->add({at_.draft->name("KTABLE-TOSTREAM-", std::move(name)), {at_.node}},
                               detail::make_operator<detail::ToStream<K, V>>());
    return Stream<K, std::optional<V>>({at_.draft, std::move(node), false, at_.key_serde, at_.value_serde});
  }

 private:
  friend const detail::TablePlace<K, V>& place_of(const Table& table) { return table.at_; }

  detail::TablePlace<K, V> at_;
};

}  // namespace weir::streams
