#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.hpp>
#include <weir/streams/serde.hpp>

namespace weir::streams {

/// Stands for every topic whose whole name matches a regular expression, including those that are created later.
struct TopicPattern {
  std::string regex{};
};

/// Where a partitioner sends a record.
class PartitionChoice {
 public:
  /// Leaves the choice to the hash of the key.
  PartitionChoice() = default;
  PartitionChoice(std::int32_t partition) : one_(partition) {}
  /// Each partition gets a copy. With none, the record is dropped.
  static PartitionChoice each_of(std::vector<std::int32_t> partitions);

  /// Empty if the choice is left to the hash. The span lives as long as this object.
  std::optional<std::span<const std::int32_t>> partitions() const {
    if (one_) return std::span(&*one_, 1);
    return several_;
  }

 private:
  std::optional<std::int32_t> one_;
  std::optional<std::vector<std::int32_t>> several_;
};

/// Chooses among the partitions below `partition_count`. Several threads may call it at once.
template <class K, class V>
using StreamPartitioner =
    std::function<PartitionChoice(std::string_view topic, const K& key, const V& value, std::int32_t partition_count)>;

/// Gives a record its time. `partition_time` is the highest so far in its partition, or `no_timestamp`.
/// A negative result drops the record. Several threads may call it at once.
template <class K, class V>
using TimestampExtractor =
    std::function<Timestamp(const K& key, const V& value, const RecordView& raw, Timestamp partition_time)>;

/// How a source reads its topics.
template <class K, class V>
struct Consumed {
  AnySerde<K> key_serde{};
  AnySerde<V> value_serde{};
  /// Empty takes the record's own timestamp, and fails if that is negative.
  TimestampExtractor<K, V> timestamp_extractor{};
};

/// How a sink writes its topic.
template <class K, class V>
struct Produced {
  AnySerde<K> key_serde{};
  AnySerde<V> value_serde{};
  /// Empty hashes the key as Java does.
  StreamPartitioner<K, V> partitioner{};
};

/// How records pass through a repartition topic.
template <class K, class V>
struct Repartitioned {
  AnySerde<K> key_serde{};
  AnySerde<V> value_serde{};
  /// Empty takes the largest count among the source topics that feed it.
  std::optional<std::int32_t> partitions{};
  /// Empty hashes the key as Java does.
  StreamPartitioner<K, V> partitioner{};
};

}  // namespace weir::streams
