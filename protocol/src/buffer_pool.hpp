#pragma once

#include <cstddef>
#include <memory>

#include "protocol/src/buffer.hpp"

namespace weir::protocol {

/// Recycles buffers, because touching fresh pages costs more than receiving into them. Thread-safe.
class BufferPool {
 public:
  /// The pool keeps at most `max_idle_bytes` of unused buffers. As loans come back, it drops those that none of the
  /// recent ones had a use for.
  explicit BufferPool(std::size_t max_idle_bytes);

  /// An empty buffer of at least this capacity. It returns to the pool when its last owner lets go, on any thread,
  /// and may outlive the pool.
  std::shared_ptr<Buffer> acquire(std::size_t capacity);

  std::size_t idle_bytes() const;

 private:
  class Shelf;

  std::shared_ptr<Shelf> shelf_;
};

}  // namespace weir::protocol
