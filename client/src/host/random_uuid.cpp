#include <cstdint>

#include <weir/topic_partition.hpp>

#include "client/src/host/host.hpp"

namespace weir {

Uuid Uuid::random() {
  Uuid id;
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < id.bytes.size(); ++i, bits >>= 8) {
    if (i % sizeof bits == 0) bits = client::host().random();
    id.bytes[i] = static_cast<std::uint8_t>(bits);
  }
  // The version and variant bits of a random UUID. They also keep it from being zero.
  id.bytes[6] = static_cast<std::uint8_t>((id.bytes[6] & 0x0f) | 0x40);
  id.bytes[8] = static_cast<std::uint8_t>((id.bytes[8] & 0x3f) | 0x80);
  return id;
}

}  // namespace weir
