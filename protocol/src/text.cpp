#include <cstdint>

#include <fmt/core.h>
#include <utf8.h>

#include <weir/text.hpp>

namespace weir {
namespace {

bool is_control(std::uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == U'\u2028' || code == U'\u2029';
}

void append_escaped(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
}

}  // namespace

bool is_utf8(std::string_view bytes) { return utf8::is_valid(bytes.begin(), bytes.end()); }

std::string printable(std::string_view bytes, std::string_view allowed) {
  std::string text;
  text.reserve(bytes.size());
  for (auto next = bytes.begin(); next != bytes.end();) {
    const auto invalid = utf8::find_invalid(next, bytes.end());
    while (next != invalid) {
      const auto start = next;
      if (is_control(utf8::unchecked::next(next)) && allowed.find(*start) == std::string_view::npos) {
        append_escaped({start, next}, text);
      } else {
        text.append(start, next);
      }
    }
    if (next != bytes.end()) append_escaped({invalid, ++next}, text);
  }
  return text;
}

}  // namespace weir
