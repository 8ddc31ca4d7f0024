#include "tools/cli/pack.hpp"

#include <cctype>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

namespace weir::cli {
namespace {

constexpr std::string_view layout_tokens = "<>bBhHiIqQcs$ ";

/// In bytes. Zero for a token without a fixed width.
std::size_t width_of(char token) {
  switch (std::tolower(token)) {
    case 'b':
    case 'c':
      return 1;
    case 'h':
      return 2;
    case 'i':
      return 4;
    case 'q':
      return 8;
    default:
      return 0;
  }
}

std::string integer_text(std::string_view bytes, bool is_big_endian, bool is_signed) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bits = bits << 8 | static_cast<unsigned char>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  }
  if (!is_signed) return std::to_string(bits);
  const std::size_t unused_bits = 64 - 8 * bytes.size();
  return std::to_string(static_cast<std::int64_t>(bits << unused_bits) >> unused_bits);
}

}  // namespace

Pack::Pack(std::string layout) : layout_(std::move(layout)) {
  if (layout_.empty() || layout_.find_first_not_of(layout_tokens) != std::string::npos) {
    throw std::invalid_argument(
        fmt::format("-s: '{}' is neither a type (string, hex, short, int, long, float, double, windowed, session, "
                    "avro, protobuf, json-schema) nor "
                    "made of the tokens '{}'",
                    layout_, layout_tokens));
  }
}

Result<void> Pack::print(std::string_view bytes, std::string& out) const {
  const std::size_t size = bytes.size();
  const auto misfit = [&](std::string_view how) {
    return Error(ErrorCode::deserialization_failed, fmt::format("{} bytes are too {} for '{}'", size, how, layout_));
  };
  bool is_big_endian = true;
  for (const char token : layout_) {
    const std::size_t width = token == 's' ? bytes.size() : width_of(token);
    if (width > bytes.size()) return misfit("few");
    const std::string_view field = bytes.substr(0, width);
    bytes.remove_prefix(width);

    if (token == 's' || token == 'c') {
      out += field;
    } else if (token == '<' || token == '>') {
      is_big_endian = token == '>';
    } else if (token == ' ') {
      out += ' ';
    } else if (token != '$') {
      out += integer_text(field, is_big_endian, std::islower(token) != 0);
    } else if (!bytes.empty()) {
      return misfit("many");
    }
  }
  return {};
}

}  // namespace weir::cli
