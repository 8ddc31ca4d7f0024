#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <typeinfo>
#include <utility>
#include <vector>

#include <weir/streams/detail/graph/endpoints.hpp>

namespace weir::detail {

enum class NodeKind { source, processor, sink };

/// What a processor has to do with time.
enum class Role : std::uint8_t {
  /// What it gives is as timely as what it takes.
  plain,
  /// A user's own. It may go by its task's stream time, and give any timestamps.
  custom,
  /// It has a clock, by which it closes windows or releases records.
  clocked,
  /// It joins a stream with the present rows of a table.
  lookup,
  /// It gives the records that were too late for its parent.
  late_records,
};

struct NodeSpec {
  NodeKind kind = NodeKind::processor;
  std::string name{};
  std::vector<std::string> parents{};
  std::vector<std::string> stores{};
  /// Further stores, which only it uses. Java has none of them, so descriptions leave them out.
  std::vector<std::string> indexes{};
  /// What a source reads, or the one topic that a sink writes. A sink that computes its topics has none.
  std::vector<std::string> topics{};
  /// If not empty, the source reads the topics whose whole name matches this regular expression.
  std::string pattern{};
  /// Whether the topic is a repartition topic, whose name here lacks the application id.
  bool repartition = false;
  std::optional<std::int32_t> partitions{};
  /// Whether it must serialize a type for which no serde was given or inherited.
  bool lacks_serde = false;
  /// Whether it is the processor of a global table, whose store holds just the bytes of its topic.
  bool copies_topic = false;
  Role role = Role::plain;
  /// The store of the table that it writes, if any, and whether that table's rows expire.
  std::string table{};
  bool table_expires = false;
  /// Whether it gives one result for each window, and no updates.
  bool gives_final_results = false;
  /// Whether it is a sink that may place a record by something other than the hash of its key.
  bool has_partitioner = false;
  /// Whether it is a sink that sends each record to the partition that has asked for it, whatever its key.
  bool returns_to_sender = false;
  /// Only a source has one.
  KeyCodec key_codec{};
  /// The types of the records that it takes and gives.
  const std::type_info* input = nullptr;
  const std::type_info* output = nullptr;
  /// Only a sink uses the argument.
  std::function<std::unique_ptr<Node>(SinkOutput&)> make{};
};

/// A topology without its types, in the order in which it was built. Nothing has been checked yet.
struct Graph {
  std::vector<NodeSpec> nodes{};
  std::vector<StoreSpec> stores{};
  /// Each lists nodes that are joined, so that the topics which feed them need equal partition counts.
  std::vector<std::vector<std::string>> copartitioned{};
  /// Each of these has one parent, which is a source, and keeps its one store up to date for the whole instance.
  std::vector<std::string> global_processors{};
  /// The first mistake that the DSL noticed, if any.
  std::string fault{};
};

template <class K, class V>
const std::type_info* record_type() {
  return &typeid(streams::Record<K, V>);
}

/// The processor class that a supplier makes.
template <class Supplier>
using Supplied = typename std::invoke_result_t<const Supplier&>::element_type;

template <class K, class V>
NodeSpec source_spec(std::string name, std::vector<std::string> topics, streams::Consumed<K, V> options) {
  return {.kind = NodeKind::source,
          .name = std::move(name),
          .topics = std::move(topics),
          .lacks_serde = options.key_serde.is_missing() || options.value_serde.is_missing(),
          .key_codec = key_codec_of(options.key_serde),
          .output = record_type<K, V>(),
          .make = [options](SinkOutput&) { return std::unique_ptr<Node>(new TypedSource<K, V>(options)); }};
}

template <class Supplier, class P = Supplied<Supplier>>
NodeSpec processor_spec(std::string name, Supplier supplier, std::vector<std::string> parents,
                        std::vector<std::string> stores) {
  return {.name = std::move(name),
          .parents = std::move(parents),
          .stores = std::move(stores),
          .role = Role::custom,
          .input = record_type<typename P::InputKey, typename P::InputValue>(),
          .output = record_type<typename P::OutputKey, typename P::OutputValue>(),
          .make = [supplier](SinkOutput&) { return supplier(); }};
}

template <class K, class V>
NodeSpec sink_spec(std::string name, std::vector<std::string> topics, std::vector<std::string> parents,
                   const streams::Produced<K, V>& options, const SinkRouting<K, V>& routing = {}) {
  return {.kind = NodeKind::sink,
          .name = std::move(name),
          .parents = std::move(parents),
          .topics = std::move(topics),
          .lacks_serde = options.key_serde.is_missing() || options.value_serde.is_missing(),
          .has_partitioner = static_cast<bool>(options.partitioner),
          .input = record_type<K, V>(),
          .make = [options, routing](SinkOutput& output) {
            return std::unique_ptr<Node>(new TypedSink<K, V>(options, routing, output));
          }};
}

struct RepartitionNames {
  std::string topic{};
  std::string filter{};
  std::string sink{};
  std::string source{};
};

/// As Java names them after `base`.
RepartitionNames repartition_names(const std::string& base);

template <class K, class V>
void add_repartition(Graph& graph, const RepartitionNames& names, std::vector<std::string> parents,
                     const streams::Repartitioned<K, V>& options) {
  for (NodeSpec node : {sink_spec<K, V>(names.sink, {names.topic}, std::move(parents),
                                        {options.key_serde, options.value_serde, options.partitioner}),
                        source_spec<K, V>(names.source, {names.topic}, {options.key_serde, options.value_serde})}) {
    node.repartition = true;
    node.partitions = options.partitions;
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace weir::detail
