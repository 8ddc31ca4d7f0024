#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "client/src/host/transport.hpp"
#include "protocol/src/buffer_pool.hpp"

namespace weir::client {

/// Cuts a socket's bytes into response frames, each in a pooled buffer of its own.
class FrameReader {
 public:
  /// What the next frame must look like. It is checked before anything is allocated.
  struct Expected {
    /// Empty if no response is due.
    std::optional<std::int32_t> correlation_id{};
    std::size_t max_size = 0;
    /// Whether the peer has passed the handshake. If so, too large a frame is no sign of another protocol.
    bool is_kafka = false;
  };

  /// The next frame without its size, or null until more bytes come. Other bytes than those expected fail with
  /// `malformed_response`, but too large an answer from Kafka with `message_too_large`.
  Result<protocol::SharedBuffer> next(Socket& socket, const Expected& expected, protocol::BufferPool& pool);

 private:
  Result<void> begin_frame(Socket& socket, const Expected& expected, protocol::BufferPool& pool);

  /// One read into this yields a frame's size and, for most frames, the rest too. A larger frame has only this much
  /// copied; the remainder is received in place.
  std::array<char, 4096> head_{};
  std::size_t head_size_ = 0;
  std::shared_ptr<protocol::Buffer> frame_;
  std::size_t received_ = 0;
};

}  // namespace weir::client
