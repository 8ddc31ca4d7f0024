#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/streams/dsl/global_table.hpp>
#include <weir/streams/dsl/stream.hpp>
#include <weir/streams/dsl/table.hpp>

namespace weir::streams {

/// How a table reads its topic, in which keys and values may be null.
template <class K, class V>
using ConsumedTable = Consumed<std::optional<K>, std::optional<V>>;

/// Builds a Topology from streams and tables. One thread at a time may use it and its handles.
class Builder {
 public:
  Builder() = default;
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;

  /// Streams with the same topics or pattern share the first one's source, so they need its types and get its options.
  /// Otherwise no two sources may read the same topic.
  template <class K, class V>
  Stream<K, V> stream(std::string topic, const Consumed<K, V>& options = {}, std::string name = {}) {
    return add_stream<K, V>({std::move(topic)}, {}, options, std::move(name));
  }
  template <class K, class V>
  Stream<K, V> stream(std::initializer_list<std::string> topics, const Consumed<K, V>& options = {},
                      std::string name = {}) {
    return add_stream<K, V>(topics, {}, options, std::move(name));
  }
  template <class K, class V>
  Stream<K, V> stream(std::vector<std::string> topics, const Consumed<K, V>& options = {}, std::string name = {}) {
    return add_stream<K, V>(std::move(topics), {}, options, std::move(name));
  }
  template <class K, class V>
  Stream<K, V> stream(TopicPattern pattern, const Consumed<K, V>& options = {}, std::string name = {}) {
    return add_stream<K, V>({}, std::move(pattern.regex), options, std::move(name));
  }

  /// The latest value of each key in `topic`. A null value deletes, and a null key is dropped. The table has a store
  /// only if that is named, or if a later operator needs lookups or old values. Topic and store share their serdes.
  template <class K, class V>
  Table<K, V> table(const std::string& topic, const ConsumedTable<K, V>& options = {},
                    Materialized<K, V> store = detail::no_store_options<K, V>(), const std::string& name = {}) {
    const bool is_named = !store.name.empty();
    return Table<K, V>(add_table(topic, options, std::move(store), name, is_named));
  }

  /// As `table`, but every instance loads all partitions, before it processes anything. The store has no changelog.
  template <class K, class V>
  GlobalTable<K, V> global_table(const std::string& topic, const ConsumedTable<K, V>& options = {},
                                 Materialized<K, V> store = detail::no_store_options<K, V>(),
                                 const std::string& name = {}) {
    const auto table = add_table(topic, options, std::move(store), name, true);
    draft_->make_global(table.node, true);
    return {draft_, table.state->store->name};
  }

  /// Adds a store for `Stream::process`.
  template <class K, class V>
  void add_store(const Materialized<K, V>& options) {
    draft_->add_store(detail::store_spec(options));
  }

  /// As `Topology::add_window_store`.
  template <class K, class V>
  void add_window_store(const Materialized<K, V>& options, WindowStoreOptions windows) {
    draft_->add_store(detail::window_store_spec(options, windows));
  }

  /// As `Topology::add_session_store`.
  template <class K, class V>
  void add_session_store(const Materialized<K, V>& options) {
    draft_->add_store(detail::session_store_spec(options));
  }

  /// As `Topology::add_global_store`.
  template <class K, class V, class Supplier, class P = detail::Supplied<Supplier>>
  void add_global_store(const Materialized<K, V>& store, std::string topic, Supplier supplier,
                        const Consumed<typename P::InputKey, typename P::InputValue>& options = {},
                        std::string name = {}) {
    draft_->add_store(detail::store_spec(store));
    auto source =
        draft_->add(detail::source_spec(draft_->name("KSTREAM-SOURCE-", name, "-source"), {std::move(topic)}, options));
    name = draft_->name("KTABLE-SOURCE-", std::move(name));
    draft_->make_global(
        draft_->add(detail::processor_spec(std::move(name), std::move(supplier), {std::move(source)}, {store.name})));
  }

  /// What is added afterwards does not change the result.
  Topology build() const { return draft_->topology(); }

 private:
  template <class K, class V>
  Stream<K, V> add_stream(std::vector<std::string> topics, std::string pattern, const Consumed<K, V>& options,
                          std::string name) {
    auto source = detail::source_spec(draft_->name("KSTREAM-SOURCE-", std::move(name)), std::move(topics), options);
    source.pattern = std::move(pattern);
    return Stream<K, V>(
        {draft_, draft_->add_stream_source(std::move(source)), false, options.key_serde, options.value_serde});
  }

  template <class K, class V>
  detail::TablePlace<K, V> add_table(const std::string& topic, ConsumedTable<K, V> options, Materialized<K, V> store,
                                     const std::string& name, bool materialized) {
    store.name = draft_->store_name(topic + "-", store.name);
    store.key_serde = options.key_serde = options.key_serde.or_else(store.key_serde);
    store.value_serde = options.value_serde = options.value_serde.or_else(store.value_serde);
    auto source = draft_->add(detail::source_spec(draft_->name("KSTREAM-SOURCE-", name, "-source"), {topic}, options));
    auto table = detail::stored_table(draft_, draft_->name("KTABLE-SOURCE-", name), store, materialized);
    draft_->add({.name = table.node, .parents = {std::move(source)}, .table = table.state},
                detail::make_operator<detail::TableSource<std::optional<K>, std::optional<V>>>());
    return table;
  }

  std::shared_ptr<detail::Draft> draft_ = std::make_shared<detail::Draft>();
};

}  // namespace weir::streams
