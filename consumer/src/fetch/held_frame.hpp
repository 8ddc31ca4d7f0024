#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "protocol/src/buffer.hpp"

namespace weir::consumer {

/// A response's bytes, which count towards a total for as long as any partition's records wait in them.
class HeldFrame {
 public:
  /// What holding `size` bytes apart costs. A slow transaction can come in very many small answers.
  static std::int64_t cost_of(std::size_t size) { return static_cast<std::int64_t>(size) + bookkeeping_bytes; }

  /// `buffer` may be null, and `total` must outlive this.
  HeldFrame(protocol::SharedBuffer buffer, std::int64_t& total)
      : buffer_(std::move(buffer)), cost_(buffer_ ? cost_of(buffer_->size()) : 0), total_(total) {
    total_ += cost_;
  }
  HeldFrame(const HeldFrame&) = delete;
  HeldFrame& operator=(const HeldFrame&) = delete;
  ~HeldFrame() { total_ -= cost_; }

  const protocol::SharedBuffer& buffer() const { return buffer_; }

 private:
  static constexpr std::int64_t bookkeeping_bytes = 256;

  protocol::SharedBuffer buffer_;
  std::int64_t cost_;
  std::int64_t& total_;
};

}  // namespace weir::consumer
