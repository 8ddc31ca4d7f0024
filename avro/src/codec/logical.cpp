#include "avro/src/codec/logical.hpp"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace weir::avro::detail {
namespace {

constexpr auto powers_of_ten = [] {
  std::array<Int128, max_decimal_precision + 1> powers{1};
  for (std::size_t index = 1; index < powers.size(); ++index) powers[index] = powers[index - 1] * 10;
  return powers;
}();

/// A logical type as its kind in milliseconds, and how many digits it has beyond those.
struct TimeUnit {
  LogicalType family;
  int digits;
};

TimeUnit unit_of(LogicalType type) {
  using enum LogicalType;
  if (type < time_millis || type > local_timestamp_nanos) return {type, 0};
  const LogicalType family = type >= local_timestamp_millis ? local_timestamp_millis
                             : type >= timestamp_millis     ? timestamp_millis
                                                            : time_millis;
  return {family, 3 * (static_cast<int>(type) - static_cast<int>(family))};
}

/// Multiplies by a power of ten, unless that would overflow or drop digits.
std::optional<Int128> shift_digits(Int128 value, int digits) {
  if (digits == 0 || value == 0) return value;
  if (std::abs(digits) > max_decimal_precision) return std::nullopt;
  const Int128 factor = powers_of_ten[std::abs(digits)];
  if (digits < 0) return value % factor == 0 ? std::optional(value / factor) : std::nullopt;
  const Int128 bound = powers_of_ten[max_decimal_precision - digits];
  return -bound < value && value < bound ? std::optional(value * factor) : std::nullopt;
}

bool has_at_most(int digits, Int128 value) {
  return digits > max_decimal_precision || (-powers_of_ten[digits] < value && value < powers_of_ten[digits]);
}

bool has_dash_before(std::size_t byte) { return byte == 4 || byte == 6 || byte == 8 || byte == 10; }

}  // namespace

bool logical_types_agree(const Node& from, const Node& to) {
  // Plain bytes do not say where their point is.
  if (from.logical == LogicalType::none) return to.logical != LogicalType::decimal;
  if (to.logical == LogicalType::none) return from.logical != LogicalType::decimal || to.type != Type::string;
  return unit_of(from.logical).family == unit_of(to.logical).family;
}

bool needs_conversion(const Node& from, const Node& to) {
  if (from.logical == LogicalType::none || to.logical == LogicalType::none) return false;
  return from.logical != to.logical || from.scale != to.scale || from.precision > to.precision;
}

std::int64_t convert_time(std::int64_t value, const Node& from, const Node& to) {
  if (!needs_conversion(from, to)) return value;
  const auto shifted = shift_digits(value, unit_of(to.logical).digits - unit_of(from.logical).digits);
  if (!shifted || *shifted != static_cast<std::int64_t>(*shifted)) {
    fail(fmt::format("is a {} that a {} cannot hold exactly", to_string(from.logical), to_string(to.logical)));
  }
  return static_cast<std::int64_t>(*shifted);
}

Int128 convert_decimal(Int128 unscaled, const Node& from, const Node& to) {
  if (to.logical != LogicalType::decimal) return unscaled;
  const auto shifted = shift_digits(unscaled, to.scale - from.scale);
  if (!shifted || !has_at_most(to.precision, *shifted)) {
    fail(fmt::format("is a decimal that precision {} and scale {} cannot hold exactly", to.precision, to.scale));
  }
  return *shifted;
}

Int128 decimal_from_bytes(std::string_view bytes) {
  Int128 value = !bytes.empty() && static_cast<std::uint8_t>(bytes[0]) >= 0x80 ? -1 : 0;
  for (const char byte : bytes) {
    if (value >> 119 != 0 && value >> 119 != -1) fail("is a decimal of more than 38 digits");
    value = value << 8 | static_cast<std::uint8_t>(byte);
  }
  return value;
}

std::string decimal_to_bytes(Int128 unscaled, const Node& type) {
  std::size_t needed = 1;
  while (unscaled >> (8 * needed - 1) != 0 && unscaled >> (8 * needed - 1) != -1) ++needed;
  if (type.type == Type::fixed && needed > type.size) fail(fmt::format("does not fit {}", describe(type)));
  std::string bytes(std::max(needed, type.size), unscaled < 0 ? '\xff' : '\0');
  for (std::size_t index = 0; index < needed; ++index) {
    bytes[bytes.size() - 1 - index] = static_cast<char>(unscaled >> 8 * index);
  }
  return bytes;
}

void write_integer(Output& out, std::int64_t value, const Node& from, const Node& to) {
  if (to.type == Type::float32) return out.real(static_cast<float>(value));
  if (to.type == Type::float64) return out.real(static_cast<double>(value));
  value = convert_time(value, from, to);
  if (to.type == Type::int32 && value != static_cast<std::int32_t>(value)) fail("does not fit an int");
  out.integer(value);
}

void write_bytes(Output& out, std::string_view bytes, const Node& from, const Node& to) {
  std::string converted;
  if (needs_conversion(from, to)) {
    converted = decimal_to_bytes(convert_decimal(decimal_from_bytes(bytes), from, to), to);
    bytes = converted;
  }
  if (to.type == Type::string) return out.text(bytes);
  if (to.type == Type::bytes) return out.sized(bytes);
  if (bytes.size() != to.size) fail(fmt::format("does not have the size of {}", describe(to)));
  out.raw(bytes);
}

Uuid uuid_from_text(std::string_view text) {
  constexpr std::string_view problem = "is not a UUID";
  if (text.size() != 36) fail(problem);
  const char* at = text.data();
  const auto digit = [&] {
    const auto letter = static_cast<unsigned char>(*at++);
    if (!absl::ascii_isxdigit(letter)) fail(problem);
    return (letter & 15) + 9 * (letter >> 6);
  };
  Uuid uuid;
  for (std::size_t index = 0; index < uuid.bytes.size(); ++index) {
    if (has_dash_before(index) && *at++ != '-') fail(problem);
    const int high = digit();
    uuid.bytes[index] = static_cast<std::uint8_t>(high << 4 | digit());
  }
  return uuid;
}

std::array<char, 36> uuid_to_text(const Uuid& uuid) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::array<char, 36> text{};
  char* at = text.data();
  for (std::size_t index = 0; index < uuid.bytes.size(); ++index) {
    if (has_dash_before(index)) *at++ = '-';
    *at++ = digits[uuid.bytes[index] >> 4];
    *at++ = digits[uuid.bytes[index] & 15];
  }
  return text;
}

Result<Int128> parse_decimal(std::string_view text, int precision, int scale) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view whole = text.substr(0, text.find('.'));
  std::string fraction(text.substr(std::min(whole.size() + 1, text.size())));
  const std::string given = std::string(whole) + fraction;
  if (given.empty() || given.find_first_not_of("0123456789") != std::string::npos) {
    return Error(ErrorCode::invalid_argument, "a decimal is written like -19.99");
  }
  const Error inexact(ErrorCode::invalid_argument,
                      fmt::format("precision {} and scale {} cannot hold the decimal exactly", precision, scale));
  if (fraction.find_first_not_of('0', scale) != std::string::npos) return inexact;
  fraction.resize(scale, '0');
  Int128 value = 0;
  for (const char digit : std::string(whole) + fraction) {
    if (!has_at_most(precision - 1, value)) return inexact;
    value = value * 10 + (digit - '0');
  }
  return is_negative ? -value : value;
}

std::string format_decimal(Int128 unscaled, int scale) {
  std::string text;
  Int128 rest = unscaled;
  for (int place = 0; rest != 0 || place <= scale; ++place, rest /= 10) {
    if (place == scale && scale > 0) text += '.';
    text += static_cast<char>('0' + std::abs(static_cast<int>(rest % 10)));
  }
  if (unscaled < 0) text += '-';
  return {text.rbegin(), text.rend()};
}

}  // namespace weir::avro::detail
