#include "protocol/src/wire/decoder.hpp"

#include <fmt/core.h>

namespace weir::protocol {
namespace {

constexpr std::string_view tag_section = "(tags)";
/// What the allocator adds to a block.
constexpr std::size_t allocation_overhead = 16;

}  // namespace

MessageDecoder::MessageDecoder(std::string_view bytes, Version version, Versions supported, Versions flexible,
                               const ParseLimit& limit)
    : version_(version), flexible_(flexible.contains(version)), in_(bytes, lengths_for(flexible_)), limit_(limit) {
  if (!supported.contains(version)) in_.fail("there is no such version");
}

Error MessageDecoder::error(std::string_view message) const {
  return {ErrorCode::malformed_response, "cannot read " + path_.describe(message, version_, in_.problem())};
}

void MessageDecoder::read(std::string& value) { value = charged(in_.read_string()); }

void MessageDecoder::read(std::optional<std::string>& value) {
  value.reset();
  if (const auto text = in_.read_nullable_string()) value = charged(*text);
}

void MessageDecoder::read_bytes(std::string& value) { value = charged(in_.read_bytes()); }

void MessageDecoder::read_bytes(std::optional<std::string>& value) {
  value.reset();
  if (const auto bytes = in_.read_nullable_bytes()) value = charged(*bytes);
}

bool MessageDecoder::charge(std::size_t bytes) {
  if (bytes > 0) charged_bytes_ += bytes + allocation_overhead;
  if (charged_bytes_ <= limit_.bytes) return true;
  const std::string key = limit_.key.empty() ? "" : fmt::format(" ({})", limit_.key);
  in_.fail(fmt::format("in memory, the message would take more than the limit of {} bytes{}", limit_.bytes, key));
  return false;
}

std::uint32_t MessageDecoder::read_tag_count() {
  if (!flexible_ || failed()) return 0;
  const std::uint32_t count = in_.read_unsigned_varint();
  if (failed()) path_.prepend(tag_section);
  return count;
}

MessageDecoder::OpenField MessageDecoder::enter_tagged_field() {
  const auto [tag, bytes] = in_.read_tagged_field();
  const OpenField field{.tag = tag, .following = in_.rest()};
  if (failed()) {
    path_.prepend(tag_section);
  } else {
    in_ = Reader(bytes, Lengths::compact);
  }
  return field;
}

void MessageDecoder::leave(const OpenField& field) {
  if (!failed()) in_ = Reader(field.following, Lengths::compact);
}

}  // namespace weir::protocol
