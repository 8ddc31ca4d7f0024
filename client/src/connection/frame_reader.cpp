#include "client/src/connection/frame_reader.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include <fmt/core.h>

#include "protocol/src/wire/header.hpp"
#include "protocol/src/wire/reader.hpp"

namespace weir::client {
namespace {

using protocol::frame_size_bytes;
constexpr std::size_t correlation_id_bytes = 4;

Error malformed(std::string cause) { return {ErrorCode::malformed_response, std::move(cause)}; }

Error explain_size(std::string_view head, std::int32_t size) {
  if (head.starts_with("HTTP")) return malformed("the peer speaks HTTP, not Kafka's protocol");
  // A TLS alert or handshake record.
  if (head.starts_with("\x15\x03") || head.starts_with("\x16\x03")) {
    return malformed("the peer speaks TLS, but this connection is plaintext (security.protocol)");
  }
  return malformed(fmt::format("the peer does not speak Kafka's protocol: it announced a response of {} bytes", size));
}

/// The size of the frame that starts with `head`, or 0 if it is too early to tell.
Result<std::size_t> check_head(std::string_view head, const FrameReader::Expected& expected) {
  if (head.empty()) return 0;
  if (!expected.correlation_id) return malformed("the peer sent bytes that answer no request");
  protocol::Reader in(head);
  const std::int32_t size = in.read_int32();
  if (in.failed()) return 0;
  const bool is_too_large = std::cmp_greater(size, expected.max_size);
  if (std::cmp_less(size, correlation_id_bytes) || (is_too_large && !expected.is_kafka)) {
    return explain_size(head, size);
  }
  const std::int32_t correlation_id = in.read_int32();
  if (in.failed()) return 0;
  if (correlation_id != *expected.correlation_id) {
    return malformed(fmt::format("the peer does not speak Kafka's protocol: it answered correlation id {} with {}",
                                 *expected.correlation_id, correlation_id));
  }
  if (is_too_large) {
    return Error(ErrorCode::message_too_large,
                 fmt::format("a response has {} bytes, more than the limit of {}", size, expected.max_size));
  }
  return size;
}

}  // namespace

Result<protocol::SharedBuffer> FrameReader::next(Socket& socket, const Expected& expected, protocol::BufferPool& pool) {
  if (!frame_) {
    if (auto begun = begin_frame(socket, expected, pool); !begun) return begun.error();
    if (!frame_) return nullptr;
  }
  if (const std::size_t missing = frame_->size() - received_; missing > 0) {
    const auto count = socket.read({frame_->data() + received_, missing}, missing);
    if (!count) return count.error();
    received_ += *count;
    if (*count < missing) return nullptr;
  }
  return std::exchange(frame_, nullptr);
}

Result<void> FrameReader::begin_frame(Socket& socket, const Expected& expected, protocol::BufferPool& pool) {
  if (head_size_ < frame_size_bytes + correlation_id_bytes) {
    const auto count = socket.read(std::span(head_).subspan(head_size_), 1);
    if (!count) return count.error();
    head_size_ += *count;
  }
  const std::string_view head(head_.data(), head_size_);
  const auto size = check_head(head, expected);
  if (!size) return size.error();
  if (*size == 0) return {};

  try {
    frame_ = pool.acquire(*size);
  } catch (const std::bad_alloc&) {
    return Error(ErrorCode::network_error, fmt::format("there is no memory for a response of {} bytes", *size));
  }
  frame_->resize(*size);
  received_ = head.copy(frame_->data(), *size, frame_size_bytes);
  head_size_ -= frame_size_bytes + received_;
  std::memmove(head_.data(), head_.data() + frame_size_bytes + received_, head_size_);
  return {};
}

}  // namespace weir::client
