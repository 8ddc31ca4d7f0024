#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/record.hpp>
#include <weir/topic_partition.hpp>

namespace weir::streams {

/// Tells a changelog from another of the same name. Each part is empty where the brokers give none.
struct ChangelogIdentity {
  std::string cluster_id{};
  Uuid topic_id{};

  friend bool operator==(const ChangelogIdentity&, const ChangelogIdentity&) = default;
};

/// What is saved with a store's bytes, in the same atomic write.
struct Checkpoint {
  std::int64_t changelog_offset = 0;
  Timestamp highest_time = no_timestamp;
  /// The layout that the keys were written in.
  std::int8_t layout_kind = 0;
  std::int64_t retention_ms = 0;
  ChangelogIdentity identity{};
  /// Only for a store that reads all partitions of a topic.
  std::vector<std::int64_t> partition_offsets{};
};

std::string encode(const Checkpoint& checkpoint);
/// Empty if the bytes are damaged.
std::optional<Checkpoint> decode_checkpoint(std::string_view bytes);

}  // namespace weir::streams
