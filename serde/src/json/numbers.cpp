#include "serde/src/json/numbers.hpp"

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <string_view>

#include <nlohmann/json.hpp>

namespace weir::detail {
namespace {

constexpr std::uint32_t million = 1'000'000;

/// The number of millionths, if Grisu2, which nlohmann-json uses, is sure to print exactly that. Most prices and
/// measurements are such numbers, and this takes a fraction of the time.
///
/// Grisu2 prints a shortest decimal that is within half a unit in the last place, less an error of about a thousandth
/// of a unit. Decimals of up to 15 digits are several units apart, so if one is within 0.49 units, that is the one.
std::optional<std::uint64_t> exact_millionths(double magnitude) {
  const bool is_in_range = magnitude >= 0.001 && magnitude < 1e9;
  if (!is_in_range) return std::nullopt;
  const auto bits = std::bit_cast<std::uint64_t>(magnitude);
  constexpr std::uint64_t hidden_bit = std::uint64_t{1} << 52;
  // The magnitude is significand / 2^shift, with a shift from 23 to 62.
  const std::uint64_t significand = (bits & (hidden_bit - 1)) | hidden_bit;
  const std::uint64_t shift = 1075 - (bits >> 52);
  const auto millionths = static_cast<std::uint64_t>(static_cast<std::int64_t>(magnitude * million + 0.5));
  // In millionths of a unit. Both terms wrap around, but their difference fits.
  const auto distance = static_cast<std::int64_t>(significand * million - (millionths << shift));
  return std::abs(distance) < 490'000 ? std::optional(millionths) : std::nullopt;
}

/// The digits of a number below 10^8, with leading zeros, one to a byte and the first in the lowest. It splits all the
/// parts of the number at once, by multiplying with reciprocals, and so has no branch that depends on the length.
std::uint64_t eight_digits(std::uint64_t value) {
  const std::uint64_t fours = value / 10'000 | (value % 10'000) << 32;
  const std::uint64_t hundreds = (fours * 5243 >> 19) & 0x0000'007f'0000'007f;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = (twos * 103 >> 10) & 0x000f'000f'000f'000f;
  return tens | (twos - 10 * tens) << 8;
}

/// Writes eight bytes, of which `count` stay.
char* write_digits(char* at, std::uint64_t digits, int count) {
  digits |= 0x3030'3030'3030'3030;
  if constexpr (std::endian::native == std::endian::big) digits = __builtin_bswap64(digits);
  std::memcpy(at, &digits, sizeof digits);
  return at + count;
}

}  // namespace

char* write_json_integer(char* at, std::uint64_t value) {
  constexpr std::uint64_t nine_digits = 100'000'000;
  if (value >= nine_digits) {
    return write_digits(write_json_integer(at, value / nine_digits), eight_digits(value % nine_digits), 8);
  }
  const std::uint64_t digits = eight_digits(value);
  // The last digit stays, even if it is a zero.
  const int zeros = std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
  return write_digits(at, digits >> (8 * zeros), 8 - zeros);
}

char* write_json_real(char* at, double value) {
  if (const auto millionths = exact_millionths(std::abs(value))) {
    if (value < 0) *at++ = '-';
    at = write_json_integer(at, *millionths / million);
    *at++ = '.';
    const std::uint64_t fraction = eight_digits(*millionths % million * 100);
    // The first digit stays, even if it is a zero.
    return write_digits(at, fraction, 8 - std::countl_zero(fraction | 1) / 8);
  }
  // dump() would allocate for each number.
  if (std::isfinite(value)) return nlohmann::detail::to_chars(at, at + longest_json_number, value);
  // JSON has no such numbers. These are the strings that Jackson writes.
  const std::string_view word = std::isnan(value) ? R"("NaN")" : value > 0 ? R"("Infinity")" : R"("-Infinity")";
  return at + word.copy(at, word.size());
}

std::optional<double> read_json_number(std::string_view token) {
  token = token.substr(0, token.find_last_not_of(" \t\n\r") + 1);
  // nlohmann-json would take a zero byte for the end.
  if (token.find('\0') != std::string_view::npos) return std::nullopt;
  const auto json = nlohmann::json::parse(token, nullptr, /*allow_exceptions=*/false);
  return json.is_number() ? std::optional(json.get<double>()) : std::nullopt;
}

}  // namespace weir::detail
