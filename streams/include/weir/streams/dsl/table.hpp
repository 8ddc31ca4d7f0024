#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/foreign_key_join.hpp>
#include <weir/streams/detail/operators/suppress.hpp>
#include <weir/streams/detail/operators/table_aggregation.hpp>
#include <weir/streams/detail/operators/table_expiry.hpp>
#include <weir/streams/detail/operators/table_join.hpp>
#include <weir/streams/detail/operators/table_operators.hpp>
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
  template <detail::JoinKind Which, class Other, class F>
  using JoinStore = Materialized<K, detail::JoinedRow<Which, V, Other, F>>;
  using Kind = detail::JoinKind;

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

  // A joiner takes `(value, other value)` and returns the joined value, or an empty optional for no row. A value that
  // may be missing comes as a `const std::optional<T>&`, or without a copy if the joiner takes a `const T*`.

  /// Has a row for each key that both tables have. It has a store of its own only if it is given one, named or not.
  template <class OtherKey, class Other, class F, detail::NodeName Name = std::string>
  auto join(const Table<OtherKey, Other>& other, F joiner, Name name = {}) const {
    return detail::join_tables<Kind::inner>(at_, place_of(other), std::move(joiner), std::move(name));
  }
  template <class OtherKey, class Other, class F>
  auto join(const Table<OtherKey, Other>& other, F joiner, JoinStore<Kind::inner, Other, F> store,
            std::string name = {}) const {
    return detail::join_tables<Kind::inner>(at_, place_of(other), std::move(joiner), std::move(store), std::move(name));
  }

  /// Has a row for each key that this table has.
  template <class OtherKey, class Other, class F, detail::NodeName Name = std::string>
  auto left_join(const Table<OtherKey, Other>& other, F joiner, Name name = {}) const {
    return detail::join_tables<Kind::left>(at_, place_of(other), std::move(joiner), std::move(name));
  }
  template <class OtherKey, class Other, class F>
  auto left_join(const Table<OtherKey, Other>& other, F joiner, JoinStore<Kind::left, Other, F> store,
                 std::string name = {}) const {
    return detail::join_tables<Kind::left>(at_, place_of(other), std::move(joiner), std::move(store), std::move(name));
  }

  /// Has a row for each key that either table has.
  template <class OtherKey, class Other, class F, detail::NodeName Name = std::string>
  auto outer_join(const Table<OtherKey, Other>& other, F joiner, Name name = {}) const {
    return detail::join_tables<Kind::outer>(at_, place_of(other), std::move(joiner), std::move(name));
  }
  template <class OtherKey, class Other, class F>
  auto outer_join(const Table<OtherKey, Other>& other, F joiner, JoinStore<Kind::outer, Other, F> store,
                  std::string name = {}) const {
    return detail::join_tables<Kind::outer>(at_, place_of(other), std::move(joiner), std::move(store), std::move(name));
  }

  /// Joins each row with the row of `other` whose key `extractor` returns, perhaps as an optional. That function takes
  /// the value, or the key and the value. The result has a store if that is named, or if a later operator needs one.
  template <class ForeignKey, class Other, class Extractor, class F, detail::NodeName Name = std::string>
  auto foreign_key_join(const Table<ForeignKey, Other>& other, Extractor extractor, F joiner, Name name = {}) const {
    return foreign_key_join(other, std::move(extractor), std::move(joiner),
                            detail::no_store_options<K, detail::JoinedRow<Kind::inner, V, Other, F>>(),
                            {std::move(name)});
  }
  template <class ForeignKey, class Other, class Extractor, class F>
  auto foreign_key_join(const Table<ForeignKey, Other>& other, Extractor extractor, F joiner,
                        JoinStore<Kind::inner, Other, F> store,
                        const std::type_identity_t<TableJoined<K, ForeignKey>>& options = {}) const {
    return detail::join_by_foreign_key<Kind::inner>(at_, place_of(other), std::move(extractor), std::move(joiner),
                                                    std::move(store), options);
  }

  /// Also has the rows whose foreign key is null or not in `other`.
  template <class ForeignKey, class Other, class Extractor, class F, detail::NodeName Name = std::string>
  auto foreign_key_left_join(const Table<ForeignKey, Other>& other, Extractor extractor, F joiner,
                             Name name = {}) const {
    return foreign_key_left_join(other, std::move(extractor), std::move(joiner),
                                 detail::no_store_options<K, detail::JoinedRow<Kind::left, V, Other, F>>(),
                                 {std::move(name)});
  }
  template <class ForeignKey, class Other, class Extractor, class F>
  auto foreign_key_left_join(const Table<ForeignKey, Other>& other, Extractor extractor, F joiner,
                             JoinStore<Kind::left, Other, F> store,
                             const std::type_identity_t<TableJoined<K, ForeignKey>>& options = {}) const {
    return detail::join_by_foreign_key<Kind::left>(at_, place_of(other), std::move(extractor), std::move(joiner),
                                                   std::move(store), options);
  }

  /// Deletes each row, in the store and downstream, once the task's stream time is `time_to_live` past the row's
  /// timestamp. It adds no node but changes this very table, for all that use it. That must be read from a topic or
  /// stream, be an aggregation without windows, or have been given a store.
  Table expire_after(std::chrono::milliseconds time_to_live) const {
    detail::set_time_to_live(*at_.draft, at_.node, *at_.state, time_to_live);
    return *this;
  }

  /// Holds updates back, so that a key is forwarded less often. A lookup of a key that is held finds its earlier value.
  Table suppress(const UntilTimeLimit& until) const {
    return Table(detail::suppress(at_, detail::rules_of(until, at_.node, *at_.draft)));
  }
  Table suppress(const UntilWindowCloses& until) const {
    static_assert(detail::is_windowed<K>, "only a table with windowed keys can be suppressed until its windows close");
    return Table(detail::suppress(at_, detail::rules_of(until, at_.node, *at_.draft)));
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
