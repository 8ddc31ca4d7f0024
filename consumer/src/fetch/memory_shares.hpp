#pragma once

#include <algorithm>
#include <cstdint>

#include <weir/consumer_config.hpp>

// How `fetch.buffer.max.bytes` is divided. Fixed shares let each thread keep to its own without asking the other.

namespace weir::consumer {

/// For the batches that one poll decompresses.
inline std::int64_t unpacked_bytes_limit(const ConsumerConfig& config) {
  return std::max<std::int64_t>(config.fetch_buffer_max_bytes / 8, 1);
}

/// For the frames in the FIFO and those on their way.
inline std::int64_t received_bytes_limit(const ConsumerConfig& config) {
  return config.fetch_buffer_max_bytes - unpacked_bytes_limit(config);
}

/// Of that, for batches that wait for their transaction's marker.
inline std::int64_t held_bytes_limit(const ConsumerConfig& config) { return received_bytes_limit(config) / 2; }

}  // namespace weir::consumer
