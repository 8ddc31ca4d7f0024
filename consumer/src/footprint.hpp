#pragma once

#include <cstddef>
#include <span>

#include <weir/records.hpp>

#include "protocol/src/buffer.hpp"

namespace weir::consumer {

/// The memory that a `Records` keeps alive.
struct Footprint {
  /// Other polls may share them, and one may be listed twice. The span lives as long as the `Records`.
  std::span<const protocol::SharedBuffer> buffers{};
  /// Besides those.
  std::size_t own_bytes = 0;
};

Footprint footprint_of(const Records& records);

}  // namespace weir::consumer
