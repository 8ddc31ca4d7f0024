#include "producer/src/base/partitioner.hpp"

#include <algorithm>
#include <string>

#include <fmt/core.h>

#include "client/src/endpoint.hpp"
#include "client/src/user_code.hpp"

namespace weir::producer {

std::int32_t murmur2(std::string_view bytes) {
  constexpr std::uint32_t seed = 0x9747b28c;
  constexpr std::uint32_t multiplier = 0x5bd1e995;
  const auto byte = [&](std::size_t i) { return std::uint32_t{static_cast<unsigned char>(bytes[i])} << (8 * i); };

  std::uint32_t hash = seed ^ static_cast<std::uint32_t>(bytes.size());
  for (; bytes.size() >= 4; bytes.remove_prefix(4)) {
    std::uint32_t word = (byte(0) | byte(1) | byte(2) | byte(3)) * multiplier;
    word ^= word >> 24;
    hash = (hash * multiplier) ^ (word * multiplier);
  }
  if (!bytes.empty()) {
    for (std::size_t i = 0; i < bytes.size(); ++i) hash ^= byte(i);
    hash *= multiplier;
  }
  hash = (hash ^ (hash >> 13)) * multiplier;
  return static_cast<std::int32_t>(hash ^ (hash >> 15));
}

std::uint32_t fnv1a(std::string_view bytes) {
  std::uint32_t hash = 0x811c9dc5;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x01000193;
  return hash >> 31 == 0 ? hash : -hash;
}

Result<std::optional<std::int32_t>> ask_partitioner(const CustomPartitioner& partitioner, const ProducerRecord& record,
                                                    std::int32_t partition_count) {
  try {
    const std::optional<std::int32_t> chosen = partitioner(record, partition_count);
    if (!chosen || (*chosen >= 0 && *chosen < partition_count)) return chosen;
    return Error(
               ErrorCode::invalid_argument,
               fmt::format("the custom partitioner chose partition {}, but the topic has {}", *chosen, partition_count))
        .with_topic(std::string(record.topic));
  } catch (...) {
    return client::thrown_by("the custom partitioner").with_topic(std::string(record.topic));
  }
}

void StickyPartitioner::update(const TopicDescription& topic) {
  const auto has_leader = [](const PartitionDescription& partition) { return partition.leader != client::no_node; };
  const bool any_has_leader = std::ranges::any_of(topic.partitions, has_leader);
  candidates_.clear();
  for (const PartitionDescription& partition : topic.partitions) {
    if (has_leader(partition) || !any_has_leader) candidates_.push_back(partition.partition);
  }
  if (!std::ranges::binary_search(candidates_, partition_)) advance();
}

void StickyPartitioner::advance() {
  partition_ = candidates_[turn_++ % candidates_.size()];
  bytes_ = 0;
}

}  // namespace weir::producer
