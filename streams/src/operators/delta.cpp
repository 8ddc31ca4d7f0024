#include <cstdint>

#include <fmt/core.h>

#include <weir/streams/detail/operators/table_aggregation.hpp>

namespace weir::detail {
namespace {

/// The last byte of a change. Java also reads these plus 3, which have a byte for versioned tables before the flag.
enum Flag : std::uint8_t { removed_only, added_only, both, flag_count };

Error malformed(std::string_view what) {
  return {ErrorCode::deserialization_failed, fmt::format("a table's change {}", what)};
}

/// As a zigzag varint.
std::string length_bytes(std::size_t length) {
  std::string bytes;
  for (length <<= 1; length >= 0x80; length >>= 7) bytes.push_back(static_cast<char>(length | 0x80));
  bytes.push_back(static_cast<char>(length));
  return bytes;
}

/// Empty if it is unfinished or negative.
std::optional<std::size_t> take_length(std::string_view& bytes) {
  std::size_t zigzag = 0;
  for (int shift = 0; shift < 35 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    zigzag |= std::size_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return zigzag % 2 == 0 ? std::optional(zigzag / 2) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

void frame_delta(std::string& out, std::size_t start, std::optional<std::size_t> added_size, bool has_removed) {
  if (added_size && has_removed) {
    out.insert(start, length_bytes(*added_size));
    out.push_back(both);
  } else {
    out.push_back(added_size ? added_only : removed_only);
  }
}

Result<DeltaBytes> split_delta(std::string_view bytes) {
  if (bytes.empty()) return malformed("is empty");
  const auto flag = static_cast<std::uint8_t>(bytes.back());
  if (flag >= 2 * flag_count) return malformed(fmt::format("has the unknown flag {}", flag));
  const std::size_t trailer = flag < flag_count ? 1 : 2;
  if (bytes.size() < trailer) return malformed("is cut short");
  bytes.remove_suffix(trailer);
  if (flag % flag_count == removed_only) return DeltaBytes{.removed = bytes};
  if (flag % flag_count == added_only) return DeltaBytes{.added = bytes};
  const auto length = take_length(bytes);
  if (!length || *length > bytes.size()) return malformed("has a wrong length");
  return DeltaBytes{bytes.substr(0, *length), bytes.substr(*length)};
}

}  // namespace weir::detail
