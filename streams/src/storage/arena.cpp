#include "streams/src/storage/arena.hpp"

#include <algorithm>

namespace weir::streams {
namespace {

// An instance may have a thousand stores with next to nothing in them.
constexpr std::size_t smallest_chunk = 1 << 10;
constexpr std::size_t largest_chunk = 64 << 10;

}  // namespace

void Arena::reset() {
  chunks_.resize(chunks_in_use_);
  chunks_in_use_ = left_ = used_ = 0;
  next_ = nullptr;
}

void Arena::use_next_chunk(std::size_t at_least) {
  if (chunks_in_use_ == chunks_.size()) chunks_.emplace_back();
  Chunk& chunk = chunks_[chunks_in_use_];
  if (chunk.size < at_least) {
    const std::size_t size = std::max(at_least, std::clamp(used_, smallest_chunk, largest_chunk));
    chunk = {std::make_unique_for_overwrite<char[]>(size), size};
  }
  ++chunks_in_use_;
  used_ += left_;
  next_ = chunk.bytes.get();
  left_ = chunk.size;
}

}  // namespace weir::streams
