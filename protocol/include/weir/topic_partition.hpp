#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace weir {

struct TopicPartition {
  std::string topic{};
  std::int32_t partition = 0;

  friend auto operator<=>(const TopicPartition&, const TopicPartition&) = default;
};

/// As Kafka prints it: "orders-3".
std::string to_string(const TopicPartition& partition);

/// Sixteen bytes that name a topic or a process. All zeros means none.
struct Uuid {
  std::array<std::uint8_t, 16> bytes{};

  /// A version 4 UUID, never zero. Thread-safe. It is meant for names, not for secrets.
  static Uuid random();
  bool is_zero() const { return *this == Uuid{}; }

  friend auto operator<=>(const Uuid&, const Uuid&) = default;
};

/// As Kafka prints it: 22 characters of URL-safe Base64.
std::string to_string(const Uuid& id);

/// A place in a partition, as it is committed.
struct OffsetAndMetadata {
  /// The next offset to read: one past the last record processed.
  std::int64_t offset = 0;
  /// The leader epoch of the last record processed, or -1. It lets a consumer notice a truncated log.
  std::int32_t leader_epoch = -1;
  std::string metadata{};

  friend bool operator==(const OffsetAndMetadata&, const OffsetAndMetadata&) = default;
};

using Offsets = std::map<TopicPartition, OffsetAndMetadata>;
using PartitionOffsets = std::map<TopicPartition, std::int64_t>;

/// Who a consumer is in its group.
struct GroupMetadata {
  std::string group_id{};
  std::int32_t generation_id = -1;
  std::string member_id{};
  std::optional<std::string> group_instance_id{};

  friend bool operator==(const GroupMetadata&, const GroupMetadata&) = default;
};

}  // namespace weir

template <>
struct std::hash<weir::TopicPartition> {
  std::size_t operator()(const weir::TopicPartition& partition) const noexcept;
};
