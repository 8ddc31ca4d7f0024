#include "streams/src/serde/packed_headers.hpp"

#include <cstdint>

#include <weir/streams/serde.hpp>

#include "protocol/src/wire/reader.hpp"

namespace weir::streams {
namespace {

/// Its last byte is the format's version. A value that starts with it by chance is packed even without headers.
constexpr std::string_view packed_mark{"\xff\x00weir\xfe\x01", 8};

void append_sized(NullableBytes bytes, std::string& out) {
  Serde<std::int32_t>::serialize(bytes ? static_cast<std::int32_t>(bytes->size()) : -1, out);
  out += bytes.value_or("");
}

void append_front(const auto& headers, std::string& out) {
  out += packed_mark;
  Serde<std::int32_t>::serialize(static_cast<std::int32_t>(headers.size()), out);
  for (const HeaderView header : headers) {
    append_sized(header.key, out);
    append_sized(header.value, out);
  }
}

}  // namespace

void pack_headers(std::span<const HeaderView> headers, std::string& out, std::size_t start) {
  if (headers.empty() && !std::string_view(out).substr(start).starts_with(packed_mark)) return;
  std::string front;
  append_front(headers, front);
  out.insert(start, front);
}

NullableBytes packed_value(const RecordView& record, std::string& buffer) {
  if (!record.value || (record.headers.empty() && !record.value->starts_with(packed_mark))) return record.value;
  buffer.clear();
  append_front(record.headers, buffer);
  return buffer += *record.value;
}

Result<std::string_view> unpack_headers(std::string_view packed, std::vector<HeaderView>& headers) {
  headers.clear();
  if (!packed.starts_with(packed_mark)) return packed;
  protocol::Reader reader(packed.substr(packed_mark.size()));
  for (std::size_t count = reader.read_count(); count > 0 && !reader.failed(); --count) {
    const std::string_view key = reader.read_bytes();
    headers.push_back({key, reader.read_nullable_bytes()});
  }
  if (!reader.failed()) return reader.rest();
  return Error(ErrorCode::deserialization_failed, reader.problem())
      .with_context("cannot read the headers of a stored value");
}

}  // namespace weir::streams
