#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/streams/detail/graph/graph.hpp>
#include <weir/streams/processor.hpp>
#include <weir/streams/session_store.hpp>
#include <weir/streams/store.hpp>
#include <weir/streams/topic_options.hpp>
#include <weir/streams/window_store.hpp>

namespace weir::streams {

/// Names a node of a topology that gives out `Record<K, V>`. It is only a name, meant for the topology that made it.
template <class K, class V>
struct Node {
  std::string name{};
};

/// The graph of sources, processors and sinks that an application runs. Types are checked as it is built; other
/// mistakes, such as a name that is used twice, are reported by `Application::open`. It is a value: several threads may
/// read one that none changes. Copies share the serdes, and whatever the suppliers refer to.
class Topology {
 public:
  /// No other source may read these topics.
  template <class K, class V>
  Node<K, V> add_source(std::string name, std::vector<std::string> topics, Consumed<K, V> options = {}) {
    graph_.nodes.push_back(detail::source_spec(name, std::move(topics), std::move(options)));
    return {std::move(name)};
  }

  template <class K, class V>
  Node<K, V> add_pattern_source(std::string name, TopicPattern pattern, Consumed<K, V> options = {}) {
    graph_.nodes.push_back(detail::source_spec(name, {}, std::move(options)));
    graph_.nodes.back().pattern = std::move(pattern.regex);
    return {std::move(name)};
  }

  /// `supplier` returns a `std::unique_ptr` to a new Processor. It is called once for each task, on any stream thread.
  /// Processors that share one of the `stores` run in the same task.
  template <class Supplier, class P = detail::Supplied<Supplier>>
  Node<typename P::OutputKey, typename P::OutputValue> add_processor(
      std::string name, Supplier supplier,
      std::initializer_list<Node<typename P::InputKey, typename P::InputValue>> parents,
      std::vector<std::string> stores = {}) {
    graph_.nodes.push_back(detail::processor_spec(name, std::move(supplier), names_of(parents), std::move(stores)));
    return {std::move(name)};
  }

  template <class K, class V>
  void add_sink(std::string name, std::string topic, std::initializer_list<Node<K, V>> parents,
                const Produced<K, V>& options = {}) {
    graph_.nodes.push_back(detail::sink_spec(std::move(name), {std::move(topic)}, names_of(parents), options));
  }

  /// Writes each record to the topic that `choose_topic` returns, which must exist. The function takes the key and
  /// the value, or the `Record`.
  template <class K, class V, class F>
    requires(!std::is_convertible_v<F, std::string_view>)
  void add_sink(std::string name, F choose_topic, std::initializer_list<Node<K, V>> parents,
                const Produced<K, V>& options = {}) {
    graph_.nodes.push_back(detail::sink_spec<K, V>(std::move(name), {}, names_of(parents), options,
                                                   {detail::topic_chooser<K, V>(std::move(choose_topic))}));
  }

  /// Brings records with equal keys to the same task, through the topic `<application id>-<name>-repartition`.
  /// Returns the source that reads it, which starts a new sub-topology.
  template <class K, class V>
  Node<K, V> add_repartition(const std::string& name, std::initializer_list<Node<K, V>> parents,
                             const Repartitioned<K, V>& options = {}) {
    const auto names = detail::repartition_names(name);
    detail::add_repartition(graph_, names, names_of(parents), options);
    return {names.source};
  }

  /// Its changelog is the topic `<application id>-<name>-changelog`.
  template <class K, class V>
  void add_store(const Materialized<K, V>& options) {
    graph_.stores.push_back(detail::store_spec(options));
  }

  /// `options.retention` must be set, and no less than the windows' size.
  template <class K, class V>
  void add_window_store(const Materialized<K, V>& options, WindowStoreOptions windows) {
    graph_.stores.push_back(detail::window_store_spec(options, windows));
  }

  /// `options.retention` must be set.
  template <class K, class V>
  void add_session_store(const Materialized<K, V>& options) {
    graph_.stores.push_back(detail::session_store_spec(options));
  }

  /// Adds a store that every instance fills from all partitions of `topic`, before it processes anything else. One
  /// Processor from `supplier` writes it. Any other may read it, and must not list it among its stores. It has no
  /// changelog.
  template <class K, class V, class Supplier, class P = detail::Supplied<Supplier>>
  void add_global_store(const Materialized<K, V>& store, const std::string& source_name, std::string topic,
                        const std::string& processor_name, Supplier supplier,
                        const Consumed<typename P::InputKey, typename P::InputValue>& options = {}) {
    add_store(store);
    add_processor(processor_name, std::move(supplier), {add_source(source_name, {std::move(topic)}, options)},
                  {store.name});
    graph_.global_processors.push_back(processor_name);
  }

  /// The text of Java's `Topology.describe()`. Names of internal topics lack the application id.
  std::string describe() const;
  /// A Mermaid flowchart of the nodes, topics and stores.
  std::string to_mermaid() const;

 private:
  friend detail::Graph& graph_of(Topology& topology) { return topology.graph_; }
  friend const detail::Graph& graph_of(const Topology& topology) { return topology.graph_; }

  template <class K, class V>
  static std::vector<std::string> names_of(std::initializer_list<Node<K, V>> nodes) {
    std::vector<std::string> names;
    for (const auto& node : nodes) names.push_back(node.name);
    return names;
  }

  detail::Graph graph_;
};

}  // namespace weir::streams
