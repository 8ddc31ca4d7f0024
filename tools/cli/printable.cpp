#include "tools/cli/printable.hpp"

#include <bit>
#include <iterator>

#include <fmt/core.h>

namespace weir::cli {
namespace {

struct Character {
  char32_t code = 0;
  /// In bytes. Zero if they are not UTF-8.
  std::size_t size = 0;
};

Character first_character(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes.front());
  const auto size = static_cast<std::size_t>(std::countl_one(lead));
  if (size == 0) return {lead, 1};
  if (size == 1 || size > 4 || size > bytes.size()) return {};

  char32_t code = lead & (0x7fU >> size);
  for (const char byte : bytes.substr(1, size - 1)) {
    if ((byte & 0xc0) != 0x80) return {};
    code = code << 6 | (byte & 0x3f);
  }
  const char32_t lowest = size == 2 ? 0x80 : size == 3 ? 0x800 : 0x10000;
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < lowest || code > 0x10ffff || is_surrogate) return {};
  return {code, size};
}

bool is_control(char32_t code) { return code < 0x20 || (code >= 0x7f && code <= 0x9f); }

}  // namespace

bool is_utf8(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::size_t size = first_character(bytes).size;
    if (size == 0) return false;
    bytes.remove_prefix(size);
  }
  return true;
}

std::string printable(std::string_view bytes, std::string_view allowed) {
  std::string text;
  while (!bytes.empty()) {
    const auto [code, size] = first_character(bytes);
    if (size > 0 && (!is_control(code) || allowed.find(bytes.front()) != std::string_view::npos)) {
      text += bytes.substr(0, size);
      bytes.remove_prefix(size);
    } else {
      text += fmt::format("\\x{:02x}", static_cast<unsigned char>(bytes.front()));
      bytes.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace weir::cli
