#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <weir/producer.hpp>
#include <weir/topic_description.hpp>

#include "protocol/src/compression/checksum.hpp"

namespace weir::producer {

/// MurmurHash2 with Kafka's seed.
std::int32_t murmur2(std::string_view bytes);

/// FNV-1a as librdkafka and Sarama use it: the magnitude of the hash as a signed number.
std::uint32_t fnv1a(std::string_view bytes);

/// The number that, modulo the count of all partitions, is this key's partition. Empty if any partition will do.
inline std::optional<std::uint32_t> hash_key(Partitioner partitioner, const NullableBytes& key) {
  const std::string_view bytes = key.value_or(std::string_view());
  switch (partitioner) {
    case Partitioner::murmur2_random:
      if (!key) break;
      [[fallthrough]];
    case Partitioner::murmur2:
      return murmur2(bytes) & 0x7fffffff;
    case Partitioner::consistent_random:
      if (bytes.empty()) break;
      [[fallthrough]];
    case Partitioner::consistent:
      return protocol::crc32(bytes);
    case Partitioner::fnv1a_random:
      if (!key) break;
      [[fallthrough]];
    case Partitioner::fnv1a:
      return fnv1a(bytes);
    case Partitioner::random:
      break;
  }
  return std::nullopt;
}

/// Runs the application's partitioner, and turns an exception or a partition that does not exist into an error.
Result<std::optional<std::int32_t>> ask_partitioner(const CustomPartitioner& partitioner, const ProducerRecord& record,
                                                    std::int32_t partition_count);

/// Places a topic's unkeyed records: about a batch of them on one partition, then on the next that has a leader.
class StickyPartitioner {
 public:
  /// `start` picks the first partition, so that short-lived producers do not all choose the same.
  explicit StickyPartitioner(std::uint32_t start) : turn_(start) {}

  /// Requires at least one partition. Call it before the other methods.
  void update(const TopicDescription& topic);

  std::int32_t partition() const { return partition_; }
  /// How much has gone to `partition()` in this turn.
  std::size_t bytes() const { return bytes_; }
  void add(std::size_t bytes) { bytes_ += bytes; }
  void advance();

 private:
  std::vector<std::int32_t> candidates_;
  std::size_t turn_;
  std::int32_t partition_ = -1;
  std::size_t bytes_ = 0;
};

}  // namespace weir::producer
