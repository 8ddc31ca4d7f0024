#include "protocol/src/buffer_pool.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <mutex>
#include <utility>

namespace weir::protocol {
namespace {

// Four sizes per doubling: similar requests share buffers, and at most a fifth of one is slack.
std::size_t size_class(std::size_t capacity) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(capacity) / 4, 256);
  return std::max((capacity + step - 1) / step * step, step);
}

}  // namespace

class BufferPool::Shelf {
 public:
  explicit Shelf(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Prefers the buffer used last, which is the likeliest to be in the processor's cache.
  Buffer take(std::size_t capacity) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(idle_, [&](const Idle& idle) {
      return idle.buffer.capacity() >= capacity && idle.buffer.capacity() / 2 <= capacity;
    });
    if (found == idle_.end()) return {};
    Buffer buffer = std::move(found->buffer);
    idle_.erase(found);
    bytes_ -= buffer.capacity();
    return buffer;
  }

  void put(Buffer buffer) {
    if (buffer.capacity() > max_bytes_) return;
    buffer.clear();
    const std::scoped_lock lock(mutex_);
    bytes_ += buffer.capacity();
    idle_.push_front({std::move(buffer), ++returns_});
    while (bytes_ > max_bytes_ || idle_.size() > max_buffers || returns_ - idle_.back().since > max_idle_returns) {
      bytes_ -= idle_.back().buffer.capacity();
      idle_.pop_back();
    }
  }

  std::size_t bytes() const {
    const std::scoped_lock lock(mutex_);
    return bytes_;
  }

 private:
  struct Idle {
    Buffer buffer;
    /// The count of returns with its own.
    std::uint64_t since = 0;
  };

  // Bounds the search in take().
  static constexpr std::size_t max_buffers = 256;
  // A buffer goes once this many others have come back. Otherwise each burst would leave its sizes behind, and memory
  // would creep up to the pool's limit over hours.
  static constexpr std::uint64_t max_idle_returns = 1024;

  const std::size_t max_bytes_;
  mutable std::mutex mutex_;
  std::deque<Idle> idle_;
  std::uint64_t returns_ = 0;
  std::size_t bytes_ = 0;
};

BufferPool::BufferPool(std::size_t max_idle_bytes) : shelf_(std::make_shared<Shelf>(max_idle_bytes)) {}

std::shared_ptr<Buffer> BufferPool::acquire(std::size_t capacity) {
  struct Loan {
    Buffer buffer;
    std::weak_ptr<Shelf> home;

    ~Loan() {
      if (const auto shelf = home.lock()) shelf->put(std::move(buffer));
    }
  };

  const std::size_t rounded = size_class(capacity);
  const auto loan = std::make_shared<Loan>();
  loan->buffer = shelf_->take(rounded);
  loan->buffer.reserve(rounded);
  loan->home = shelf_;
  return {loan, &loan->buffer};
}

std::size_t BufferPool::idle_bytes() const { return shelf_->bytes(); }

}  // namespace weir::protocol
