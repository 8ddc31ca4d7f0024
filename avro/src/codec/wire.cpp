#include "avro/src/codec/wire.hpp"

namespace weir::avro::detail {

Varint read_any_varint(const char* at, const char* end) {
  const char* const start = at;
  std::uint64_t value = 0;
  for (int shift = 0; at != end; shift += 7) {
    const auto byte = static_cast<std::uint8_t>(*at++);
    if ((shift == 63 && byte > 1) || (shift > 0 && byte == 0)) fail("has an overlong varint", start);
    value |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return {value, at};
  }
  fail("is cut short", start);
}

void Output::pass_on(std::string_view bytes) {
  if (out_.size() - start_ + bytes.size() > limit_) fail_size(limit_);
  out_.append(bytes);
}

}  // namespace weir::avro::detail
