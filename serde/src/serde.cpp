#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>

#include <fmt/core.h>

#include <weir/streams/serde.hpp>

namespace weir {
namespace {

template <class T>
using BitsOf =
    std::conditional_t<sizeof(T) == 2, std::uint16_t, std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;

Error wrong_size(std::size_t expected, std::string_view bytes) {
  return {ErrorCode::deserialization_failed, fmt::format("expected {} bytes but got {}", expected, bytes.size())};
}

bool dash_precedes(std::size_t byte) { return byte == 4 || byte == 6 || byte == 8 || byte == 10; }

}  // namespace

Error detail::unexpected_null() {
  return {ErrorCode::deserialization_failed, "it is null; read it as a std::optional or as weir::streams::Ignored"};
}

void detail::throw_missing_serde() {
  throw Exception({ErrorCode::invalid_topology, "a key or value has no serde: pass one in the options"});
}

template <class T>
void detail::NumberSerde<T>::serialize(T value, std::string& out) {
  // Java writes one NaN for all doubles, but keeps the bits of a float.
  if constexpr (std::is_same_v<T, double>) {
    if (std::isnan(value)) value = std::numeric_limits<double>::quiet_NaN();
  }
  const auto bits = std::bit_cast<BitsOf<T>>(value);
  std::array<char, sizeof(T)> bytes{};
  for (std::size_t i = 0; i < sizeof(T); ++i) bytes[i] = static_cast<char>(bits >> (8 * (sizeof(T) - 1 - i)));
  out.append(bytes.data(), bytes.size());
}

template <class T>
Result<void> detail::NumberSerde<T>::deserialize(std::string_view bytes, T& value) {
  if (bytes.size() != sizeof(T)) return wrong_size(sizeof(T), bytes);
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < sizeof(T); ++i) bits = bits << 8 | static_cast<std::uint8_t>(bytes[i]);
  value = std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
  return {};
}

template struct detail::NumberSerde<std::int16_t>;
template struct detail::NumberSerde<std::int32_t>;
template struct detail::NumberSerde<std::int64_t>;
template struct detail::NumberSerde<float>;
template struct detail::NumberSerde<double>;

void streams::Serde<bool>::serialize(bool value, std::string& out) { out.push_back(value ? '\1' : '\0'); }

Result<void> streams::Serde<bool>::deserialize(std::string_view bytes, bool& value) {
  if (bytes.size() != 1) return wrong_size(1, bytes);
  if (bytes[0] != 0 && bytes[0] != 1) return Error(ErrorCode::deserialization_failed, "a boolean must be 0 or 1");
  value = bytes[0] == 1;
  return {};
}

void streams::Serde<Uuid>::serialize(const Uuid& value, std::string& out) {
  for (std::size_t i = 0; i < value.bytes.size(); ++i) {
    out += fmt::format("{}{:02x}", dash_precedes(i) ? "-" : "", value.bytes[i]);
  }
}

Result<void> streams::Serde<Uuid>::deserialize(std::string_view bytes, Uuid& value) {
  constexpr std::size_t text_size = 36;
  if (bytes.size() != text_size) return wrong_size(text_size, bytes);
  const char* next = bytes.data();
  for (std::size_t i = 0; i < value.bytes.size(); ++i, next += 2) {
    const bool separated = !dash_precedes(i) || *next++ == '-';
    if (!separated || std::from_chars(next, next + 2, value.bytes[i], 16).ptr != next + 2) {
      return Error(ErrorCode::deserialization_failed, "it is not the text of a UUID");
    }
  }
  return {};
}

}  // namespace weir
