#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <weir/streams/detail/store/store_layout.hpp>

#include "protocol/src/big_endian.hpp"

namespace weir::detail {
namespace {

constexpr std::size_t segment_size = 8;
constexpr std::size_t time_size = 8;
constexpr std::string_view key_end{"\0\0", 2};
constexpr std::int64_t shortest_segment = 60'000;

std::int64_t segment_length(std::int64_t retention) { return std::max(retention / 2, shortest_segment); }

std::size_t tail_size(StoreKind kind) { return kind == StoreKind::window ? 4 : 8; }

void append_number(std::string& out, std::uint64_t number, std::size_t size) {
  char bytes[8];
  protocol::store_big_endian(bytes, number);
  out.append(bytes + sizeof bytes - size, size);
}

/// Four or eight bytes.
std::int64_t number_in(std::string_view bytes) {
  if (bytes.size() == sizeof(std::uint32_t)) return protocol::load_big_endian<std::uint32_t>(bytes.data());
  return protocol::load_big_endian<std::int64_t>(bytes.data());
}

void append_head(std::string& out, std::int64_t segment, std::string_view key, std::uint64_t time) {
  append_number(out, segment, segment_size);
  for (std::size_t zero = key.find('\0'); zero != std::string_view::npos; zero = key.find('\0')) {
    out.append(key.substr(0, zero + 1)).push_back('\xff');
    key.remove_prefix(zero + 1);
  }
  out.append(key).append(key_end);
  append_number(out, time, time_size);
}

void append_unescaped(std::string& out, std::string_view key) {
  for (std::size_t zero = key.find('\0'); zero != std::string_view::npos; zero = key.find('\0')) {
    out.append(key.substr(0, zero + 1));
    key.remove_prefix(std::min(zero + 2, key.size()));
  }
  out.append(key);
}

}  // namespace

Result<std::string_view> StoreLayout::storage_key(std::string_view changelog_key, std::string& buffer) const {
  if (kind == StoreKind::key_value) return changelog_key;
  if (const std::size_t suffix = time_size + tail_size(kind); changelog_key.size() >= suffix) {
    const std::size_t key_size = changelog_key.size() - suffix;
    const TimedKey parts{changelog_key.substr(0, key_size), time_of(changelog_key), tail_of(changelog_key)};
    if (parts.time >= 0 && parts.tail >= 0) return join(parts, buffer);
  }
  return Error(ErrorCode::corrupt_message, fmt::format("a changelog record does not have the key of a {} store",
                                                       kind == StoreKind::window ? "window" : "session"));
}

std::string_view StoreLayout::changelog_key(std::string_view storage_key, std::string& buffer) const {
  if (kind == StoreKind::key_value) return storage_key;
  split(storage_key, buffer);
  return buffer.append(storage_key.substr(storage_key.size() - time_size - tail_size(kind)));
}

Timestamp StoreLayout::time_of(std::string_view storage_key) const {
  if (kind == StoreKind::key_value) return no_timestamp;
  return number_in(storage_key.substr(storage_key.size() - tail_size(kind) - time_size, time_size));
}

std::int64_t StoreLayout::tail_of(std::string_view storage_key) const {
  return number_in(storage_key.substr(storage_key.size() - tail_size(kind)));
}

std::string StoreLayout::first_live_key(Timestamp present) const {
  if (kind == StoreKind::key_value) return {};
  return segment_key(segment_of(first_live_time(present)));
}

std::string_view StoreLayout::join(const TimedKey& parts, std::string& buffer) const {
  // Each record of a window pays for this, so it writes in place.
  const std::string_view plain = parts.key.substr(0, parts.key.find('\0'));
  const std::string_view rest = parts.key.substr(plain.size());
  const auto zeros = static_cast<std::size_t>(std::ranges::count(rest, '\0'));
  const std::size_t size = segment_size + parts.key.size() + zeros + key_end.size() + time_size + tail_size(kind);
  if (buffer.size() != size) buffer.resize(size);
  char* out = buffer.data();
  protocol::store_big_endian(out, segment_of(parts.time));
  out = std::ranges::copy(plain, out + segment_size).out;
  for (const char byte : rest) {
    *out++ = byte;
    if (byte == '\0') *out++ = '\xff';
  }
  out = std::ranges::copy(key_end, out).out;
  protocol::store_big_endian(out, parts.time);
  if (kind == StoreKind::window) {
    protocol::store_big_endian(out + time_size, static_cast<std::uint32_t>(parts.tail));
  } else {
    protocol::store_big_endian(out + time_size, parts.tail);
  }
  return buffer;
}

TimedKey StoreLayout::split(std::string_view storage_key, std::string& buffer) const {
  const std::size_t overhead = segment_size + key_end.size() + time_size + tail_size(kind);
  buffer.clear();
  append_unescaped(buffer, storage_key.substr(segment_size, storage_key.size() - overhead));
  return {buffer, time_of(storage_key), tail_of(storage_key)};
}

Timestamp StoreLayout::first_live_time(Timestamp present) const {
  return present < retention ? 0 : present - std::max<std::int64_t>(retention, 1) + 1;
}

std::int64_t StoreLayout::segment_of(Timestamp time) const { return time / segment_length(retention); }

Timestamp StoreLayout::first_time_in_segment(Timestamp time) const { return time - time % segment_length(retention); }

Timestamp StoreLayout::last_time_in_segment(Timestamp time) const {
  const std::int64_t length = segment_length(retention);
  return time + std::min(length - 1 - time % length, std::numeric_limits<Timestamp>::max() - time);
}

std::string StoreLayout::segment_key(std::int64_t segment) {
  std::string key;
  append_number(key, segment, segment_size);
  return key;
}

std::string StoreLayout::bound(std::int64_t segment, std::string_view key, std::uint64_t time) {
  std::string out;
  out.reserve(segment_size + key.size() + key_end.size() + 2 * time_size);
  append_head(out, segment, key, time);
  return out;
}

}  // namespace weir::detail
