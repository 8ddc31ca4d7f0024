#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tools/benchmarks/measurement.hpp"

namespace weir::bench {

/// Where Java's partitioner puts a key of `key_size` bytes.
inline std::uint32_t partition_of(std::string_view key, std::uint32_t partitions) {
  static_assert(key_size % 4 == 0);
  constexpr std::uint32_t multiplier = 0x5bd1'e995;
  auto hash = static_cast<std::uint32_t>(0x9747'b28c ^ key_size);
  for (std::size_t at = 0; at < key_size; at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, key.data() + at, sizeof word);
    word *= multiplier;
    hash = (hash * multiplier) ^ ((word ^ (word >> 24)) * multiplier);
  }
  hash = (hash ^ (hash >> 13)) * multiplier;
  return ((hash ^ (hash >> 15)) & 0x7fff'ffff) % partitions;
}

}  // namespace weir::bench
