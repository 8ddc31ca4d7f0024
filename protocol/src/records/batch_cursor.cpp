#include "protocol/src/records/batch_cursor.hpp"

#include <string>
#include <utility>

#include <fmt/core.h>

#include "protocol/src/records/layout.hpp"
#include "protocol/src/records/record_format.hpp"

namespace weir::protocol {
namespace {

constexpr const char* too_many_headers = "has more headers than the limit";

struct Deltas {
  std::int64_t timestamp = 0;
  std::int64_t offset = 0;
};

/// The end of `count` headers, or null if they are malformed. Kept out of the record loop, to leave it its registers.
[[gnu::noinline]] const char* skip_headers(const char* next, const char* end, std::int64_t count) {
  for (HeaderView header; count > 0; --count) {
    if (!read_header(next, end, header)) return nullptr;
  }
  return next;
}

/// The bits of the varint at `at`, which has two bytes to read. They are `long_varint` or more if it goes on.
[[gnu::always_inline]] inline std::size_t read_short_varint(const char* bytes, std::size_t& at) {
  const std::size_t low = static_cast<std::uint8_t>(bytes[at++]);
  return low < 0x80 ? low : low - 0x80 + (std::size_t{static_cast<std::uint8_t>(bytes[at++])} << 7);
}

constexpr std::size_t long_varint = 1 << 14;

/// A shortcut for the usual record: a sound one under 8 KiB, with small deltas. It checks bounds three times rather
/// than at each byte. It declines any other record, without moving `next`, and leaves the verdict to `read_record`.
[[gnu::always_inline]] inline bool read_short_record(const char*& next, const char* batch_end, Deltas& deltas,
                                                     RecordView& record) {
  constexpr std::size_t longest_start = 2 + 1 + 2 + 2 + 2;
  constexpr std::size_t null = zigzag(-1);
  const auto available = static_cast<std::size_t>(batch_end - next);
  if (available < longest_start) [[unlikely]]
    return false;
  std::size_t at = 0;
  const std::size_t length = read_short_varint(next, at);
  const std::size_t end = at++ + length / 2;
  const std::size_t timestamp = read_short_varint(next, at);
  const std::size_t offset = read_short_varint(next, at);
  if ((length | timestamp | offset) >= long_varint || length % 2 != 0 || end > available) [[unlikely]]
    return false;
  deltas = {unzigzag(timestamp), unzigzag(offset)};

  // A length that goes on is too long for such a record, and so fails here too.
  const auto read_bytes = [&](NullableBytes& bytes, std::size_t bytes_after) {
    const std::size_t bits = read_short_varint(next, at);
    if (at + bits / 2 + bytes_after > end) [[unlikely]]
      return false;
    if (bits % 2 != 0) {
      bytes = NullableBytes();
      return bits == null;
    }
    bytes = NullableBytes(std::in_place, next + at, bits / 2);
    at += bits / 2;
    return true;
  };
  if (!read_bytes(record.key, 2) || !read_bytes(record.value, 1)) [[unlikely]]
    return false;

  const std::size_t count = static_cast<std::uint8_t>(next[at++]);
  if (count == 0 && at == end) [[likely]] {
    record.headers = HeadersView();
  } else {
    if (count >= 0x80 || count % 2 != 0) return false;
    if (skip_headers(next + at, next + end, unzigzag(count)) != next + end) return false;
    record.headers = detail::HeadersAccess::view(next + at, next + end, static_cast<std::uint32_t>(count / 2));
  }
  next += end;
  return true;
}

/// Reads the key, value and headers of the record at `next`, and moves past it. Returns what is wrong, or null.
[[gnu::always_inline]] inline const char* read_record(const char*& next, const char* batch_end,
                                                      const std::int32_t& max_headers, Deltas& deltas,
                                                      RecordView& record) {
  if (read_short_record(next, batch_end, deltas, record)) [[likely]]
    return nullptr;
  std::int64_t length = 0;
  if (!read_signed_varint(next, batch_end, length)) [[unlikely]]
    return "is missing or cut off";
  if (length < 1 || length > batch_end - next) [[unlikely]]
    return "has a length that does not fit the batch";
  const char* const end = next + length;
  ++next;
  if (!read_signed_varint(next, end, deltas.timestamp)) [[unlikely]]
    return "has a malformed timestamp";
  if (!read_signed_varint(next, end, deltas.offset)) [[unlikely]]
    return "has a malformed offset";
  if (!read_nullable_bytes(next, end, record.key)) [[unlikely]]
    return "has an impossible key length";
  if (!read_nullable_bytes(next, end, record.value)) [[unlikely]]
    return "has an impossible value length";
  std::int64_t count = 0;
  if (!read_signed_varint(next, end, count) || count < 0) [[unlikely]]
    return "has an impossible header count";
  record.headers = detail::HeadersAccess::view(next, end, static_cast<std::uint32_t>(count));
  if (count > 0) {
    if (count > max_headers) [[unlikely]]
      return too_many_headers;
    next = skip_headers(next, end, count);
    if (next == nullptr) [[unlikely]]
      return "has a malformed header";
  }
  if (next != end) [[unlikely]]
    return "is longer than its fields";
  return nullptr;
}

}  // namespace

BatchCursor::BatchCursor(const BatchHeader& header, std::string_view records, SharedBuffer buffer,
                         std::int32_t max_headers)
    : header_(header),
      buffer_(std::move(buffer)),
      next_(records.data()),
      end_(records.data() + records.size()),
      remaining_(header.record_count),
      max_headers_(max_headers) {}

Result<std::size_t> BatchCursor::read(const RecordSource& source, std::span<RecordView> out) {
  // The loop works on copies, because the compiler must assume that a store to a record changes any member.
  const auto [topic, partition, min_offset] = source;
  const BatchHeader header = header_;
  const TimestampType timestamp_type = header.timestamp_type();
  const bool stamped_by_broker = timestamp_type == TimestampType::log_append_time;
  const char* const end = end_;
  const char* next = next_;
  std::int32_t remaining = remaining_;
  std::int64_t previous_offset_delta = previous_offset_delta_;

  RecordView* record = out.data();
  const RecordView* const out_end = record + out.size();
  const char* defect = nullptr;
  for (; remaining > 0 && record != out_end; --remaining) {
    const char* after = next;
    Deltas deltas;
    defect = read_record(after, end, max_headers_, deltas, *record);
    if (defect != nullptr) [[unlikely]]
      break;
    if (deltas.offset <= previous_offset_delta || deltas.offset > header.last_offset_delta) [[unlikely]] {
      defect = "has an offset that is out of order";
      break;
    }
    next = after;
    previous_offset_delta = deltas.offset;

    record->topic = topic;
    record->partition = partition;
    record->leader_epoch = header.leader_epoch;
    record->offset = header.base_offset + deltas.offset;
    record->timestamp =
        stamped_by_broker
            ? header.max_timestamp
            : static_cast<Timestamp>(static_cast<std::uint64_t>(header.base_timestamp) + deltas.timestamp);
    record->timestamp_type = timestamp_type;
    if (record->offset >= min_offset) [[likely]]
      ++record;
  }
  next_ = next;
  remaining_ = remaining;
  previous_offset_delta_ = previous_offset_delta;

  const auto count = static_cast<std::size_t>(record - out.data());
  if (count > 0 || out.empty() || done()) return count;
  return failure(defect);
}

Error BatchCursor::failure(const char* defect) const {
  if (remaining_ == 0) {
    return corrupt_batch(
        fmt::format("the batch has {} bytes after the last of its {} records", end_ - next_, header_.record_count));
  }
  const std::string limit =
      std::string_view(defect) == too_many_headers ? fmt::format(" of {} (record.headers.max)", max_headers_) : "";
  return corrupt_batch(fmt::format("record {} of the batch's {} {}{}", header_.record_count - remaining_ + 1,
                                   header_.record_count, defect, limit));
}

Result<void> BatchCursor::read_control_record() {
  RecordView record;
  const auto count = read({}, std::span(&record, 1));
  if (!count) return count.error();
  next_ = end_;
  remaining_ = 0;
  if (*count == 0) return {};

  // The key is a version and a type. Later versions may only add to it.
  constexpr std::size_t field_size = sizeof(std::int16_t);
  if (!record.key || record.key->size() < 2 * field_size || load_big_endian<std::int16_t>(record.key->data()) < 0) {
    return corrupt_batch("the control record's key is not a version and a type");
  }
  control_type_ = static_cast<ControlType>(load_big_endian<std::int16_t>(record.key->data() + field_size));
  return {};
}

}  // namespace weir::protocol
