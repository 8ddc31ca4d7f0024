#include "protocol/src/compression/bounded_output.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace weir::protocol {
namespace {

// Growing holds two buffers at once, so the last step starts from no more than half the limit.
std::size_t capacity_for(std::size_t wanted, std::size_t max_bytes) {
  return wanted > max_bytes / 2 ? max_bytes + 1 : wanted;
}

}  // namespace

BoundedOutput::BoundedOutput(BufferPool& pool, std::size_t expected_bytes, std::size_t max_bytes)
    : pool_(pool), max_bytes_(max_bytes), buffer_(pool.acquire(capacity_for(expected_bytes, max_bytes))) {}

Result<std::span<char>> BoundedOutput::room(std::size_t at_least) {
  // One byte over is allowed, since a decoder that has filled the limit exactly may need a call to see its input end.
  const std::size_t needed = buffer_->size() + at_least;
  if (needed > 0 && needed - 1 > max_bytes_) return too_large();
  if (needed > buffer_->capacity()) {
    auto larger = pool_.acquire(capacity_for(std::max(needed, 2 * buffer_->capacity()), max_bytes_));
    larger->append(buffer_->view());
    buffer_ = std::move(larger);
  }
  return std::span(buffer_->data(), std::min(buffer_->capacity(), max_bytes_ + 1)).subspan(buffer_->size());
}

Result<SharedBuffer> BoundedOutput::finish() && {
  if (buffer_->size() > max_bytes_) return too_large();
  return std::move(buffer_);
}

Error BoundedOutput::too_large() const {
  return {ErrorCode::corrupt_batch,
          fmt::format("it holds more than the limit of {} bytes (decompressed.batch.max.bytes)", max_bytes_)};
}

}  // namespace weir::protocol
