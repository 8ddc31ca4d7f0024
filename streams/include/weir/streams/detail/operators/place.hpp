#pragma once

#include <memory>
#include <string>
#include <utility>

#include <weir/streams/detail/operators/draft.hpp>

namespace weir::detail {

/// A node of a draft, and what the operators after it inherit.
template <class K, class V>
struct Place {
  std::shared_ptr<Draft> draft{};
  std::string node{};
  /// Whether a key may be in another partition than the one that it hashes to.
  bool rekeyed = false;
  streams::AnySerde<K> key_serde{if_any};
  streams::AnySerde<V> value_serde{if_any};
};

/// Stands before the sink of a stream's repartition.
template <class K, class V>
class NullKeyFilter final : public streams::Processor<K, V> {
 public:
  explicit NullKeyFilter(const LateSettings& settings) : keeps_nulls_(settings.null_keys_needed) {}

  void process(const streams::Record<K, V>& record) override {
    if (!keeps_nulls_ && non_null(record.key) == nullptr) return count_dropped(*this, Drop::null_key);
    this->forward(record);
  }

 private:
  bool keeps_nulls_;
};

/// Without the filter.
template <class K, class V>
Repartition topic_nodes(const streams::Repartitioned<K, V>& options) {
  Repartition nodes{.sink = sink_spec<K, V>({}, {}, {}, {options.key_serde, options.value_serde, options.partitioner}),
                    .source = source_spec<K, V>({}, {}, {options.key_serde, options.value_serde})};
  nodes.sink.partitions = nodes.source.partitions = options.partitions;
  return nodes;
}

template <class K, class V>
Repartition stream_repartition(const streams::Repartitioned<K, V>& options) {
  Repartition nodes = topic_nodes(options);
  nodes.filter = make_operator<NullKeyFilter<K, V>>();
  return nodes;
}

/// Passes a stream through the topic `<base>-repartition`. Serdes that `options` does not choose are inherited.
template <class K, class V>
Place<K, V> repartition(const Place<K, V>& from, const std::string& base, streams::Repartitioned<K, V> options,
                        Reuse reuse = Reuse::never) {
  options.key_serde = options.key_serde.or_else(from.key_serde);
  options.value_serde = options.value_serde.or_else(from.value_serde);
  const RepartitionNames names = from.draft->name_repartition(base);
  return {from.draft, from.draft->add_repartition(from.node, names, stream_repartition(options), reuse), false,
          options.key_serde, options.value_serde};
}

}  // namespace weir::detail
