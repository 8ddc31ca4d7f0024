#include "streams/src/operators/windows/suppress_format.hpp"

#include <fmt/core.h>

#include "protocol/src/limits.hpp"
#include "protocol/src/wire/reader.hpp"
#include "protocol/src/wire/writer.hpp"

namespace weir::detail {
namespace {

constexpr std::string_view version_key = "v";
constexpr std::string_view version = "\x03";
/// In place of the old value's length.
constexpr std::int32_t same_as_prior = -2;
/// The buffer time, the timestamp, the offset and the partition.
constexpr std::int64_t fixed_size = 28;

std::int64_t size_of(NullableBytes bytes) { return bytes ? std::ssize(*bytes) : 0; }

void write(protocol::Writer& writer, NullableBytes bytes) {
  if (bytes) {
    writer.write_bytes(*bytes);
  } else {
    writer.write_null();
  }
}

}  // namespace

std::int64_t HeldUpdate::size() const {
  std::int64_t size = fixed_size + std::ssize(origin.topic) + size_of(prior) + size_of(value);
  for (const HeaderView& header : headers) size += std::ssize(header.key) + size_of(header.value);
  return old == prior ? size : size + size_of(old);
}

void encode(const HeldUpdate& update, protocol::Buffer& out) {
  out.clear();
  protocol::Writer writer(out);
  writer.write_int64(update.timestamp);
  writer.write_int64(update.origin.offset);
  writer.write_bytes(update.origin.topic);
  writer.write_int32(update.origin.partition);
  writer.write_count(update.headers.size());
  for (const HeaderView& header : update.headers) {
    writer.write_bytes(header.key);
    write(writer, header.value);
  }
  write(writer, update.prior);
  if (update.old && update.old == update.prior) {
    writer.write_int32(same_as_prior);
  } else {
    write(writer, update.old);
  }
  write(writer, update.value);
  writer.write_int64(update.buffer_time);
}

Result<void> check_holdable(const HeldUpdate& update) {
  if (update.headers.size() <= protocol::default_record_headers) return {};
  return Error(ErrorCode::invalid_argument, "a suppression cannot hold a record with more than a million headers");
}

Result<HeldUpdate> decode_held_update(std::string_view bytes, std::vector<HeaderView>& headers) {
  protocol::Reader reader(bytes);
  HeldUpdate update;
  update.timestamp = reader.read_int64();
  update.origin.offset = reader.read_int64();
  update.origin.topic = reader.read_bytes();
  update.origin.partition = reader.read_int32();
  headers.clear();
  std::size_t count = reader.read_count();
  if (count > protocol::default_record_headers) reader.fail("it has more than the limit of a million headers");
  for (; count > 0 && !reader.failed(); --count) {
    headers.push_back({reader.read_bytes(), reader.read_nullable_bytes()});
  }
  update.headers = headers;
  update.prior = reader.read_nullable_bytes();
  if (protocol::Reader(reader.rest()).read_int32() == same_as_prior) {
    reader.read_int32();
    update.old = update.prior;
  } else {
    update.old = reader.read_nullable_bytes();
  }
  update.value = reader.read_nullable_bytes();
  update.buffer_time = reader.read_int64();
  if (!reader.rest().empty()) reader.fail("bytes follow its end");
  if (!reader.failed()) return update;
  return Error(ErrorCode::corrupt_message, fmt::format("a suppressed update is malformed: {}", reader.problem()));
}

Header suppress_version_header() { return {std::string(version_key), std::string(version)}; }

Result<void> check_suppress_record(const RecordView& record) {
  if (!record.value) return {};
  NullableBytes found;
  for (const HeaderView& header : record.headers) {
    if (header.key == version_key) found = header.value;
  }
  if (found != version) {
    const std::string which =
        found && found->size() == 1 ? fmt::format("version {}", int{found->front()}) : "no version";
    return Error(
        ErrorCode::corrupt_message,
        fmt::format("a record in the changelog of a suppression has {}, but only version 3 can be read", which));
  }
  std::vector<HeaderView> headers;
  if (const auto update = decode_held_update(*record.value, headers); !update) return update.error();
  return {};
}

}  // namespace weir::detail
