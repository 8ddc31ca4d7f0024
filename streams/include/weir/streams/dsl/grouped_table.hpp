#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include <weir/streams/detail/operators/table_aggregation.hpp>
#include <weir/streams/dsl/handles.hpp>

namespace weir::streams {

/// The rows of a table in groups. When a row changes, its old value is subtracted from its old group, and then its
/// new value is added to its new one. Adders and subtractors have the forms of `GroupedStream`'s functions.
template <class K, class V>
class GroupedTable {
 public:
  GroupedTable(detail::Place<K, V> at, std::string name)
      : at_(std::move(at)),
        grouping_{at_.node, std::move(name),
                  detail::topic_nodes<K, detail::Delta<V>>({at_.key_serde, detail::DeltaSerde<V>(at_.value_serde)})} {
    grouping_.repartition.sink.lacks_serde |= at_.value_serde.is_missing();
  }

  /// The number of rows in each group. A group that loses its last row stays, with 0.
  Table<K, std::int64_t> count(Materialized<K, std::int64_t> store = detail::no_store_options<K, std::int64_t>(),
                               const std::string& name = {}) const {
    return add("KTABLE-AGGREGATE-", std::int64_t{0}, detail::CountFold{1}, detail::CountFold{-1}, std::move(store),
               name);
  }

  /// A group's first value is stored as it is. Later changes go to the two reducers.
  template <class Add, class Subtract>
  Table<K, V> reduce(Add adder, Subtract subtractor, Materialized<K, V> store = detail::no_store_options<K, V>(),
                     const std::string& name = {}) const {
    store.value_serde = store.value_serde.or_else(at_.value_serde);
    return add("KTABLE-REDUCE-", V{}, detail::ReduceFold<Add>{std::move(adder)},
               detail::ReduceFold<Subtract>{std::move(subtractor)}, std::move(store), name);
  }

  /// Each group starts from a copy of `initial`.
  template <class A, class Add, class Subtract>
  Table<K, A> aggregate(const A& initial, Add adder, Subtract subtractor,
                        std::type_identity_t<Materialized<K, A>> store = {}, const std::string& name = {}) const {
    return add("KTABLE-AGGREGATE-", initial, detail::AggregateFold<Add>{std::move(adder)},
               detail::AggregateFold<Subtract>{std::move(subtractor)}, std::move(store), name);
  }

 private:
  template <class A, class Add, class Subtract>
  Table<K, A> add(std::string_view prefix, const A& initial, Add adder, Subtract subtractor, Materialized<K, A> store,
                  const std::string& name) const {
    store.name = at_.draft->store_name("KTABLE-AGGREGATE-", store.name);
    store.key_serde = store.key_serde.or_else(at_.key_serde);
    auto table = detail::stored_table(at_.draft, {}, store);
    table.node = detail::add_table_aggregation(*at_.draft, grouping_, prefix, name, table.state,
                                               detail::make_operator<detail::TableAggregate<K, V, A, Add, Subtract>>(
                                                   initial, std::move(adder), std::move(subtractor)));
    return Table<K, A>(std::move(table));
  }

  detail::Place<K, V> at_;
  detail::TableGrouping grouping_;
};

}  // namespace weir::streams
