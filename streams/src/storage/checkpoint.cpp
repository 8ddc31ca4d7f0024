#include "streams/src/storage/checkpoint.hpp"

#include <algorithm>

#include "protocol/src/big_endian.hpp"

// The bytes, all big-endian: version (1), changelog offset (8), highest time (8), layout kind (1), retention (8),
// topic id (16), the cluster id's length (4) and bytes, the count of partition offsets (4) and each of them (8).

namespace weir::streams {
namespace {

constexpr std::int8_t version = 1;

template <class T>
void append(std::string& bytes, T value) {
  bytes.resize(bytes.size() + sizeof(T));
  protocol::store_big_endian(bytes.data() + bytes.size() - sizeof(T), value);
}

template <class T>
bool take(std::string_view& bytes, T& value) {
  if (bytes.size() < sizeof(T)) return false;
  value = protocol::load_big_endian<T>(bytes.data());
  bytes.remove_prefix(sizeof(T));
  return true;
}

}  // namespace

std::string encode(const Checkpoint& checkpoint) {
  std::string bytes;
  append(bytes, version);
  append(bytes, checkpoint.changelog_offset);
  append(bytes, checkpoint.highest_time);
  append(bytes, checkpoint.layout_kind);
  append(bytes, checkpoint.retention_ms);
  for (const std::uint8_t byte : checkpoint.identity.topic_id.bytes) append(bytes, byte);
  append(bytes, static_cast<std::uint32_t>(checkpoint.identity.cluster_id.size()));
  bytes += checkpoint.identity.cluster_id;
  append(bytes, static_cast<std::uint32_t>(checkpoint.partition_offsets.size()));
  for (const std::int64_t offset : checkpoint.partition_offsets) append(bytes, offset);
  return bytes;
}

std::optional<Checkpoint> decode_checkpoint(std::string_view bytes) {
  Checkpoint checkpoint;
  const auto read = [&](auto& value) { return take(bytes, value); };
  std::int8_t found_version = 0;
  std::uint32_t size = 0;
  if (!read(found_version) || found_version != version || !read(checkpoint.changelog_offset) ||
      !read(checkpoint.highest_time) || !read(checkpoint.layout_kind) || !read(checkpoint.retention_ms) ||
      !std::ranges::all_of(checkpoint.identity.topic_id.bytes, read) || !read(size) || size > bytes.size()) {
    return std::nullopt;
  }
  checkpoint.identity.cluster_id = bytes.substr(0, size);
  bytes.remove_prefix(size);
  if (!read(size) || bytes.size() != size * sizeof(std::int64_t) || checkpoint.changelog_offset < 0)
    return std::nullopt;
  checkpoint.partition_offsets.resize(size);
  std::ranges::for_each(checkpoint.partition_offsets, read);
  return checkpoint;
}

}  // namespace weir::streams
