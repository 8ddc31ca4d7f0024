#include "protocol/src/buffer.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <sys/mman.h>

namespace weir::protocol {
namespace {

// A Fetch response of several megabytes otherwise costs thousands of page faults. The system may ignore the advice.
void prefer_huge_pages(void* bytes, std::size_t size) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, bytes, size)) ::madvise(bytes, size - size % huge_page, MADV_HUGEPAGE);
}

}  // namespace

Buffer::Buffer(std::size_t capacity) { reserve(capacity); }

Buffer::Buffer(Buffer&& other) noexcept { *this = std::move(other); }

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  bytes_ = std::move(other.bytes_);
  size_ = std::exchange(other.size_, 0);
  capacity_ = std::exchange(other.capacity_, 0);
  return *this;
}

void Buffer::reserve(std::size_t capacity) {
  if (capacity <= capacity_) return;
  auto larger = std::make_unique_for_overwrite<char[]>(capacity);
  prefer_huge_pages(larger.get(), capacity);
  view().copy(larger.get(), size_);
  bytes_ = std::move(larger);
  capacity_ = capacity;
}

void Buffer::grow(std::size_t at_least) { reserve(std::max(at_least, 2 * capacity_)); }

}  // namespace weir::protocol
