#include "streams/src/base/offset_metadata.hpp"

#include <absl/strings/escaping.h>

#include <weir/streams/serde.hpp>

namespace weir::streams {
namespace {

constexpr char time_only_version = 1;
constexpr char current_version = 2;

template <class T>
bool take(std::string_view& bytes, T& number) {
  if (!Serde<T>::deserialize(bytes.substr(0, sizeof(T)), number)) return false;
  bytes.remove_prefix(sizeof(T));
  return true;
}

bool take_map(std::string_view& bytes, ProcessorMetadata& map) {
  std::int32_t count = 0;
  if (!take(bytes, count)) return false;
  for (; count > 0; --count) {
    std::int32_t length = 0;
    if (!take(bytes, length) || length < 0 || static_cast<std::size_t>(length) > bytes.size()) return false;
    const std::string key(bytes.substr(0, length));
    bytes.remove_prefix(length);
    if (!take(bytes, map[key])) return false;
  }
  return true;
}

}  // namespace

std::string encode(const OffsetMetadata& metadata) {
  std::string bytes(1, current_version);
  Serde<std::int64_t>::serialize(metadata.partition_time, bytes);
  if (!metadata.processors.empty()) {
    Serde<std::int32_t>::serialize(static_cast<std::int32_t>(metadata.processors.size()), bytes);
  }
  for (const auto& [key, value] : metadata.processors) {
    Serde<std::int32_t>::serialize(static_cast<std::int32_t>(key.size()), bytes);
    bytes += key;
    Serde<std::int64_t>::serialize(value, bytes);
  }
  return absl::Base64Escape(bytes);
}

OffsetMetadata decode_offset_metadata(std::string_view text) {
  std::string decoded;
  if (!absl::Base64Unescape({text.data(), text.size()}, &decoded) || decoded.empty()) return {};
  const char version = decoded.front();
  if (version != time_only_version && version != current_version) return {};
  std::string_view bytes = std::string_view(decoded).substr(1);
  OffsetMetadata metadata;
  if (!take(bytes, metadata.partition_time)) return {};
  if (version == current_version && !bytes.empty() && !take_map(bytes, metadata.processors)) return {};
  return metadata;
}

}  // namespace weir::streams
