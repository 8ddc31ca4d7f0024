#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <weir/record.hpp>

#include "protocol/src/buffer.hpp"
#include "protocol/src/records/batch_builder.hpp"
#include "protocol/src/records/varint.hpp"

namespace weir::protocol {

// A record in a v2 batch is: length, an unused byte of attributes, timestamp delta, offset delta, key, value, header
// count, and a key and a value for each header. Numbers are signed varints. Bytes follow their length; -1 is null.

/// Measures a record once, then writes it. The record must outlive it.
class RecordWriter {
 public:
  RecordWriter(const NewRecord& record, std::int64_t timestamp_delta, std::int32_t offset_delta)
      : record_(record), timestamp_delta_(timestamp_delta), offset_delta_(offset_delta) {
    length_ = 1 + signed_varint_size(timestamp_delta) + signed_varint_size(offset_delta) + size_of(record.key) +
              size_of(record.value) + signed_varint_size(std::ssize(record.headers));
    for (const HeaderView& header : record.headers) length_ += size_of(header.key) + size_of(header.value);
  }

  std::size_t size() const { return signed_varint_size(static_cast<std::int64_t>(length_)) + length_; }

  void append_to(Buffer& buffer) const {
    char* out = write_signed_varint(buffer.extend(size()), static_cast<std::int64_t>(length_));
    *out++ = 0;
    out = write_signed_varint(out, timestamp_delta_);
    out = write_signed_varint(out, offset_delta_);
    out = write(write(out, record_.key), record_.value);
    out = write_signed_varint(out, std::ssize(record_.headers));
    for (const HeaderView& header : record_.headers) out = write(write(out, header.key), header.value);
  }

 private:
  static std::size_t size_of(const NullableBytes& bytes) {
    return bytes ? signed_varint_size(std::ssize(*bytes)) + bytes->size() : 1;
  }

  static char* write(char* out, const NullableBytes& bytes) {
    if (!bytes) return write_signed_varint(out, -1);
    out = write_signed_varint(out, std::ssize(*bytes));
    return out + bytes->copy(out, bytes->size());
  }

  const NewRecord& record_;
  std::int64_t timestamp_delta_;
  std::int32_t offset_delta_;
  std::size_t length_;
};

/// Moves `next` past a key or value. False unless it lies before `end`.
[[gnu::always_inline]] inline bool read_nullable_bytes(const char*& next, const char* end, NullableBytes& bytes) {
  std::int64_t length = 0;
  if (!read_signed_varint(next, end, length) || length < -1 || length > end - next) [[unlikely]]
    return false;
  if (length < 0) {
    bytes = NullableBytes();
  } else {
    bytes = NullableBytes(std::in_place, next, static_cast<std::size_t>(length));
    next += length;
  }
  return true;
}

/// The same for a header, whose key must not be null.
inline bool read_header(const char*& next, const char* end, HeaderView& header) {
  NullableBytes key;
  if (!read_nullable_bytes(next, end, key) || !key) return false;
  header.key = *key;
  return read_nullable_bytes(next, end, header.value);
}

}  // namespace weir::protocol

struct weir::detail::HeadersAccess {
  /// The bytes must hold `count` headers that `read_header` has accepted.
  static HeadersView view(const char* begin, const char* end, std::uint32_t count) {
    HeadersView headers;
    headers.bytes_ = begin;
    headers.size_in_bytes_ = static_cast<std::uint32_t>(end - begin);
    headers.count_ = count;
    return headers;
  }

  static std::string_view bytes(const HeadersView& headers) { return {headers.bytes_, headers.size_in_bytes_}; }
};
