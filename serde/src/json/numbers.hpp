#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weir::detail {

inline constexpr std::size_t longest_json_number = 32;

// These need room for `longest_json_number` bytes, and return the end.

char* write_json_integer(char* at, std::uint64_t value);
/// Writes what nlohmann-json does, which is not always the shortest form: stored keys have those bytes. NaN and the
/// infinities are strings.
char* write_json_real(char* at, double value);

/// Whether `number`, which simdjson has read from `token`, needs a second look. Release 3.0 misreads a fraction below 1
/// with more than 19 significant digits. And -0 is the integer 0, which has no sign.
inline bool is_odd_json_number(std::string_view token, double number) {
  if (number == 0 && token[0] == '-') return true;
  if (token.size() <= 21 || token[token[0] == '-' ? 1 : 0] != '0') return false;
  token.remove_prefix(std::min(token.find_first_not_of("-0."), token.size()));
  return std::min(token.find_first_not_of("0123456789"), token.size()) > 19;
}

/// Slow. Empty if it is no number, or too large. White space may follow it.
std::optional<double> read_json_number(std::string_view token);

}  // namespace weir::detail
