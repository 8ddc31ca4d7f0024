#include "schema_registry/src/client/text.hpp"

#include <charconv>
#include <cstdint>

#include <absl/strings/ascii.h>

#include "client/src/config/text.hpp"

namespace weir::schema_registry {

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    std::uint8_t byte = 0;
    const bool is_escape = text.size() >= 3 && text[0] == '%' &&
                           std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3;
    decoded += is_escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

std::string compact_json(std::string_view text) {
  std::string compact;
  bool is_in_string = false;
  bool is_escaped = false;
  for (const char next : client::trim(text)) {
    if (is_in_string || !absl::ascii_isspace(next)) compact += next;
    if (next == '"' && !is_escaped) is_in_string = !is_in_string;
    is_escaped = next == '\\' && !is_escaped;
  }
  return compact;
}

}  // namespace weir::schema_registry
