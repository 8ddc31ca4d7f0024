#pragma once

#include <cstddef>

#include <fmt/core.h>

#include <weir/result.hpp>

namespace weir::client {

/// A broker's default `offset.metadata.max.bytes`.
inline constexpr std::size_t max_commit_metadata_bytes = 4096;

/// The broker would refuse this partition alone and store the rest, so a commit is checked before it is sent.
inline Result<void> check_commit_metadata(const TopicPartition& partition, const OffsetAndMetadata& position) {
  if (position.metadata.size() <= max_commit_metadata_bytes) return {};
  return Error(
             ErrorCode::offset_metadata_too_large,
             fmt::format("an offset's metadata may have {} bytes, not {}, as by the default offset.metadata.max.bytes",
                         max_commit_metadata_bytes, position.metadata.size()))
      .with_partition(partition);
}

}  // namespace weir::client
