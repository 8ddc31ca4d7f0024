#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/streams/detail/operators/aggregation.hpp>
#include <weir/streams/detail/operators/lookup_join.hpp>
#include <weir/streams/detail/operators/stream_join.hpp>
#include <weir/streams/detail/operators/stream_operators.hpp>
#include <weir/streams/detail/operators/table_operators.hpp>
#include <weir/streams/dsl/handles.hpp>

namespace weir::streams {

/// A sequence of records. Operators keep each record's timestamp and headers, and pass nulls to their functions.
/// After one that may change keys, the next aggregation, join or `to_table` repartitions the stream.
template <class K, class V>
class Stream {
  using Key = detail::NonNull<K>;
  using Value = detail::NonNull<V>;
  template <class Other>
  using StreamJoinedWith = StreamJoined<Key, Value, detail::NonNull<Other>>;

 public:
  explicit Stream(detail::Place<K, V> at) : at_(std::move(at)) {}

  /// Keeps the records for which `predicate(key, value)` is true.
  template <class F>
  Stream filter(F predicate, std::string name = {}) const {
    return with_same_records(add<detail::Filter<K, V, F>>("KSTREAM-FILTER-", std::move(name), std::move(predicate)));
  }

  /// Keeps the records that `filter` would drop.
  template <class F>
  Stream filter_not(F predicate, std::string name = {}) const {
    return filter(detail::Negated<F>{std::move(predicate)}, std::move(name));
  }

  /// `mapper(key, value)` returns the new key and value as a `std::pair`.
  template <class F>
  auto map(F mapper, std::string name = {}) const {
    return with_new_keys<detail::Map<K, V, F>>("KSTREAM-MAP-", std::move(name), std::move(mapper));
  }

  /// `mapper` takes the value, or the key and the value, and returns the new value.
  template <class F>
  auto map_values(F mapper, std::string name = {}) const {
    return with_new_values<detail::MapValues<K, V, F>>("KSTREAM-MAPVALUES-", std::move(name), std::move(mapper));
  }

  /// `mapper(key, value)` returns a range of pairs of new keys and values.
  template <class F>
  auto flat_map(F mapper, std::string name = {}) const {
    return with_new_keys<detail::FlatMap<K, V, F>>("KSTREAM-FLATMAP-", std::move(name), std::move(mapper));
  }

  /// `mapper` takes the value, or the key and the value, and returns a range of new values.
  template <class F>
  auto flat_map_values(F mapper, std::string name = {}) const {
    return with_new_values<detail::FlatMapValues<K, V, F>>("KSTREAM-FLATMAPVALUES-", std::move(name),
                                                           std::move(mapper));
  }

  /// `selector(key, value)` returns the new key.
  template <class F, class NewKey = detail::Mapped<F, K, V>>
  Stream<NewKey, V> select_key(F selector, std::string name = {}) const {
    auto node = add<detail::SelectKey<K, V, F>>("KSTREAM-KEY-SELECT-", std::move(name), std::move(selector));
    return Stream<NewKey, V>(
        {.draft = at_.draft, .node = std::move(node), .rekeyed = true, .value_serde = at_.value_serde});
  }

  /// Calls `action(key, value)` and passes the record on. After a failure it may be called again for the same record.
  template <class F>
  Stream peek(F action, std::string name = {}) const {
    return with_same_records(add<detail::Peek<K, V, F>>("KSTREAM-PEEK-", std::move(name), std::move(action)));
  }

  /// As `peek`, at the end of a stream.
  template <class F>
  void for_each(F action, std::string name = {}) const {
    add<detail::Peek<K, V, F>>("KSTREAM-FOREACH-", std::move(name), std::move(action));
  }

  /// Sends each record to the first branch that it matches. `name` is also the start of the branches' names.
  Split<K, V> split(std::string name = {}) const {
    return Split<K, V>(place_of(with_same_records(add<detail::Splitter<K, V>>("KSTREAM-BRANCH-", std::move(name)))));
  }

  /// The records of both streams. As in Java, the result inherits no serde.
  Stream merge(const Stream& other, std::string name = {}) const {
    at_.draft->require_same(*other.at_.draft);
    auto node = at_.draft->add({at_.draft->name("KSTREAM-MERGE-", std::move(name)), {at_.node, other.at_.node}},
                               detail::make_operator<detail::PassThrough<K, V>>());
    return Stream({at_.draft, std::move(node), at_.rekeyed || other.at_.rekeyed});
  }

  /// Passes the stream through the topic `<application id>-<name>-repartition`. Records with a null key are left out,
  /// unless a left or outer join follows.
  Stream repartition(const Repartitioned<K, V>& options = {}, std::string name = {}) const {
    if (name.empty()) name = at_.draft->name("KSTREAM-REPARTITION-");
    return Stream(detail::repartition(at_, name, options));
  }

  /// Runs a Processor, as `Topology::add_processor` does, with stores from `Builder::add_store`. It may change keys.
  template <class Supplier, class P = detail::Supplied<Supplier>>
  Stream<typename P::OutputKey, typename P::OutputValue> process(Supplier supplier,
                                                                 std::vector<std::string> stores = {},
                                                                 std::string name = {}) const {
    auto node = add_processor("KSTREAM-PROCESSOR-", std::move(name), std::move(supplier), std::move(stores));
    return Stream<typename P::OutputKey, typename P::OutputValue>({at_.draft, std::move(node), true});
  }

  /// As `process`, for a Processor that promises to keep keys as they are, so that no repartition follows from it.
  template <class Supplier, class P = detail::Supplied<Supplier>>
  Stream<K, typename P::OutputValue> process_values(Supplier supplier, std::vector<std::string> stores = {},
                                                    std::string name = {}) const {
    static_assert(std::is_same_v<typename P::OutputKey, K>, "the processor must keep the stream's keys");
    auto node = add_processor("KSTREAM-PROCESSVALUES-", std::move(name), std::move(supplier), std::move(stores));
    return Stream<K, typename P::OutputValue>({at_.draft, std::move(node), at_.rekeyed, at_.key_serde});
  }

  /// Groups by the key that `selector(key, value)` returns, through a repartition topic.
  template <class F, class NewKey = detail::Mapped<F, K, V>>
  GroupedStream<NewKey, V> group_by(F selector, const std::type_identity_t<Grouped<NewKey, V>>& options = {}) const {
    return select_key(std::move(selector), options.name).group_by_key(options);
  }

  /// Needs a repartition topic only if an earlier operator may have changed the key.
  GroupedStream<K, V> group_by_key(const Grouped<K, V>& options = {}) const {
    detail::GroupedPlace<K, V> grouped{{at_.draft, at_.node, at_.rekeyed, options.key_serde.or_else(at_.key_serde),
                                        options.value_serde.or_else(at_.value_serde)},
                                       {at_.node, options.name}};
    if (at_.rekeyed) {
      grouped.grouping.repartition = detail::stream_repartition<K, V>({grouped.at.key_serde, grouped.at.value_serde});
    }
    return GroupedStream<K, V>(std::move(grouped));
  }

  /// The latest value of each key. A null value deletes, and a null key is dropped. The table has a store only if
  /// that is named, or if a later operator needs lookups or old values.
  Table<Key, Value> to_table(Materialized<Key, Value> store, std::string name = {}) const {
    name = at_.draft->name("KSTREAM-TOTABLE-", std::move(name));
    const bool is_named = !store.name.empty();
    store.name = at_.draft->store_name("KSTREAM-TOTABLE-", store.name);
    store.key_serde = store.key_serde.or_else(at_.key_serde);
    store.value_serde = store.value_serde.or_else(at_.value_serde);
    auto parent = at_.rekeyed ? detail::repartition(at_, name, {store.key_serde, store.value_serde}).node : at_.node;
    auto table = detail::stored_table(at_.draft, name, store, is_named);
    at_.draft->add({.name = std::move(name), .parents = {std::move(parent)}, .table = table.state},
                   detail::make_operator<detail::TableSource<K, V>>());
    return Table<Key, Value>(std::move(table));
  }
  template <detail::NodeName Name = std::string>
  Table<Key, Value> to_table(Name name = {}) const {
    return to_table(detail::no_store_options<Key, Value>(), std::move(name));
  }

  // A joiner takes `(value, other value)` or `(key, value, other value)` and returns the new value. A value that may be
  // missing comes as a `const std::optional<T>&`, or without a copy if the joiner takes a `const T*`. Records with a
  // null value are dropped, and so are those with a null key unless the join keeps their side's unmatched records.

  /// Gives a record for each pair with equal keys whose timestamps fit `windows`, with the later timestamp.
  template <class OtherKey, class Other, class F>
  auto join(const Stream<OtherKey, Other>& other, F joiner, JoinWindows windows,
            const StreamJoinedWith<Other>& options = {}) const {
    return detail::join_streams<detail::JoinKind::inner>(at_, place_of(other), std::move(joiner), windows, options);
  }
  /// Also gives each record of this stream that has found no partner, once its window has closed.
  template <class OtherKey, class Other, class F>
  auto left_join(const Stream<OtherKey, Other>& other, F joiner, JoinWindows windows,
                 const StreamJoinedWith<Other>& options = {}) const {
    return detail::join_streams<detail::JoinKind::left>(at_, place_of(other), std::move(joiner), windows, options);
  }
  /// Does that for both streams.
  template <class OtherKey, class Other, class F>
  auto outer_join(const Stream<OtherKey, Other>& other, F joiner, JoinWindows windows,
                  const StreamJoinedWith<Other>& options = {}) const {
    return detail::join_streams<detail::JoinKind::outer>(at_, place_of(other), std::move(joiner), windows, options);
  }

  /// The records of this stream, unchanged, that came too late for the join of streams that was last made with it, on
  /// either side. It changes no generated name, but the operators on its result take numbers like any others.
  Stream late_records() const {
    auto node = detail::add_late_for_join(*at_.draft, at_.node, detail::make_operator<detail::LateForJoin<K, V>>());
    return Stream({at_.draft, std::move(node), false, at_.key_serde, at_.value_serde});
  }

  /// Joins each record with the row that its key has at that point. A change of the table gives nothing.
  template <class TableKey, class Row, class F>
  auto join(const Table<TableKey, Row>& table, F joiner, const Joined<Key, Value>& options = {}) const {
    return detail::join_table<detail::JoinKind::inner>(at_, place_of(table), std::move(joiner), options);
  }
  /// Also gives the records that have no row.
  template <class TableKey, class Row, class F>
  auto left_join(const Table<TableKey, Row>& table, F joiner, const Joined<Key, Value>& options = {}) const {
    return detail::join_table<detail::JoinKind::left>(at_, place_of(table), std::move(joiner), options);
  }

  /// Joins each record with the row under `selector(key, value)`, which may return an optional. It never repartitions.
  template <class TableKey, class Row, class Select, class F>
  auto join(const GlobalTable<TableKey, Row>& table, Select selector, F joiner, std::string name = {}) const {
    return detail::join_global_table<detail::JoinKind::inner>(at_, place_of(table), std::move(selector),
                                                              std::move(joiner), std::move(name));
  }
  /// The same, but a record without a row is joined too, with an empty optional.
  template <class TableKey, class Row, class Select, class F>
  auto left_join(const GlobalTable<TableKey, Row>& table, Select selector, F joiner, std::string name = {}) const {
    return detail::join_global_table<detail::JoinKind::left>(at_, place_of(table), std::move(selector),
                                                             std::move(joiner), std::move(name));
  }

  /// Writes each record to `topic`. Of a windowed key, only the part without the window chooses the partition.
  void to(std::string topic, const Produced<K, V>& options = {}, std::string name = {}) const {
    add_sink({std::move(topic)}, {}, options, std::move(name));
  }

  /// Writes each record to the topic that `choose_topic` returns, which must exist. The function takes the key and
  /// the value, or the `Record`.
  template <class F>
    requires(!std::is_convertible_v<F, std::string_view>)
  void to(F choose_topic, const Produced<K, V>& options = {}, std::string name = {}) const {
    add_sink({}, detail::topic_chooser<K, V>(std::move(choose_topic)), options, std::move(name));
  }

 private:
  friend const detail::Place<K, V>& place_of(const Stream& stream) { return stream.at_; }

  template <class P, class... Arguments>
  std::string add(std::string_view prefix, std::string name, Arguments... arguments) const {
    return at_.draft->add({at_.draft->name(prefix, std::move(name)), {at_.node}},
                          detail::make_operator<P>(std::move(arguments)...));
  }

  template <class Supplier>
  std::string add_processor(std::string_view prefix, std::string name, Supplier supplier,
                            std::vector<std::string> stores) const {
    static_assert(std::is_base_of_v<detail::Receiver<K, V>, detail::Supplied<Supplier>>,
                  "the processor's input types must be the stream's");
    if (name.empty()) name = at_.draft->name(prefix);
    return at_.draft->add(detail::processor_spec(std::move(name), std::move(supplier), {at_.node}, std::move(stores)));
  }

  void add_sink(std::vector<std::string> topics, detail::TopicChooser<K, V> choose_topic, Produced<K, V> options,
                std::string name) const {
    options.key_serde = options.key_serde.or_else(at_.key_serde);
    options.value_serde = options.value_serde.or_else(at_.value_serde);
    const std::size_t window_bytes = options.key_serde.window_bytes();
    at_.draft->add(detail::sink_spec<K, V>(at_.draft->name("KSTREAM-SINK-", std::move(name)), std::move(topics),
                                           {at_.node}, std::move(options), {std::move(choose_topic), window_bytes}));
  }

  Stream with_same_records(std::string node) const {
    return Stream({at_.draft, std::move(node), at_.rekeyed, at_.key_serde, at_.value_serde});
  }

  template <class P, class F>
  Stream<K, typename P::OutputValue> with_new_values(std::string_view prefix, std::string name, F function) const {
    auto node = add<P>(prefix, std::move(name), std::move(function));
    return Stream<K, typename P::OutputValue>({at_.draft, std::move(node), at_.rekeyed, at_.key_serde});
  }

  template <class P, class F>
  auto with_new_keys(std::string_view prefix, std::string name, F function) const {
    auto node = add<P>(prefix, std::move(name), std::move(function));
    return Stream<typename P::OutputKey, typename P::OutputValue>({at_.draft, std::move(node), true});
  }

  detail::Place<K, V> at_;
};

}  // namespace weir::streams
