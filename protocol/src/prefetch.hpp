#pragma once

namespace weir::protocol {

/// GCC takes a function that only prefetches for one that does nothing, and drops its calls. This stops it.
inline void keep_prefetches() { asm volatile(""); }

/// Asks the processor for memory that is about to be used. The address need not be valid.
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  keep_prefetches();
}

}  // namespace weir::protocol
