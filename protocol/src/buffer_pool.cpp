#include "protocol/src/buffer_pool.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <mutex>
#include <utility>

namespace weir::protocol {
namespace {

// Four sizes per doubling: similar requests share buffers, and at most a fifth of one is slack.
std::size_t size_class(std::size_t capacity) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(capacity) / 4, 256);
  return std::max((capacity + step - 1) / step * step, step);
}

// The largest class that a buffer of this capacity can serve.
std::size_t class_served_by(std::size_t capacity) {
  const std::size_t step = std::max<std::size_t>(std::bit_floor(capacity) / 4, 256);
  return capacity / step * step;
}

}  // namespace

class BufferPool::Shelf {
 public:
  explicit Shelf(std::size_t max_bytes) : max_bytes_(max_bytes) {}

  /// Of the smallest that fit it prefers the one used last, which is the likeliest to be in the processor's cache.
  Buffer take(std::size_t capacity) {
    const std::scoped_lock lock(mutex_);
    ++on_loan_;
    for (auto stack = idle_.lower_bound(capacity); stack != idle_.end() && stack->first / 2 <= capacity; ++stack) {
      if (stack->second.empty()) continue;
      Buffer buffer = std::move(stack->second.back().buffer);
      stack->second.pop_back();
      bytes_ -= buffer.capacity();
      return buffer;
    }
    return {};
  }

  void put(Buffer buffer) {
    buffer.clear();
    const std::scoped_lock lock(mutex_);
    --on_loan_;
    if (buffer.capacity() == 0 || buffer.capacity() > max_bytes_) return;
    bytes_ += buffer.capacity();
    Stack& stack = idle_[class_served_by(buffer.capacity())];
    stack.push_back({std::move(buffer), ++returns_});
    while (bytes_ > max_bytes_ || is_stale(oldest_since_)) {
      Stack& oldest =
          std::ranges::min_element(idle_, {}, [](const auto& entry) { return since(entry.second); })->second;
      oldest_since_ = since(oldest);
      if (bytes_ <= max_bytes_ && !is_stale(oldest_since_)) return;
      bytes_ -= oldest.front().buffer.capacity();
      oldest.pop_front();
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

  /// The oldest comes first.
  using Stack = std::deque<Idle>;

  static std::uint64_t since(const Stack& stack) {
    return stack.empty() ? std::numeric_limits<std::uint64_t>::max() : stack.front().since;
  }

  // A buffer goes once many others have come back, and more if many are about. Otherwise each burst would leave its
  // sizes behind, and memory would creep up to the pool's limit over hours.
  bool is_stale(std::uint64_t idle_since) const { return returns_ - idle_since > 1024 + 8 * on_loan_; }

  const std::size_t max_bytes_;
  mutable std::mutex mutex_;
  /// By size class.
  std::map<std::size_t, Stack> idle_;
  /// No later than the return of any idle buffer.
  std::uint64_t oldest_since_ = 0;
  std::uint64_t on_loan_ = 0;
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
