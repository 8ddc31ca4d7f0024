#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "client/src/time.hpp"

namespace weir::producer {

/// How many Produce requests to have in flight to one broker.
///
/// A broker takes a connection's requests one at a time. Several in flight hide the network's delay, but beyond that
/// they only queue there, and each record waits for all of them. Held back, the same records go as one request. So
/// while requests are small, the window shrinks when one has queued, and grows when one has not.
class RequestWindow {
 public:
  explicit RequestWindow(std::int32_t most) : most_(most), size_(most) {}

  bool is_empty() const { return in_flight_ == 0; }
  bool has_room() const { return in_flight_ < (last_bytes_ < small_bytes ? size_ : most_); }

  void on_sent(std::size_t bytes) {
    ++in_flight_;
    last_bytes_ = bytes;
  }

  void on_answer(client::Time sent_at, client::Time now) {
    --in_flight_;
    quickest_ = std::min(quickest_, now - sent_at);
    // The one before it took so long that this one cannot have been on its way all that time.
    const bool has_queued = last_answer_ - sent_at > 2 * quickest_;
    size_ = has_queued ? std::max(size_ - 1, 1) : std::min(size_ + 1, most_);
    last_answer_ = now;
  }

  /// The next connection may take another route.
  void on_failure() {
    --in_flight_;
    size_ = most_;
    quickest_ = client::Duration::max();
  }

 private:
  /// From here on a request's bytes take long enough that sending should overlap with the broker's work.
  static constexpr std::size_t small_bytes = 16 << 10;

  std::int32_t most_;
  std::int32_t size_;
  std::int32_t in_flight_ = 0;
  std::size_t last_bytes_ = 0;
  client::Duration quickest_ = client::Duration::max();
  client::Time last_answer_{};
};

}  // namespace weir::producer
