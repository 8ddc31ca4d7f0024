#pragma once

#include <chrono>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <weir/result.hpp>

// The types of members for which the standard library has none, and short names for those that it has.

namespace weir::avro {

using Bytes = std::vector<std::uint8_t>;

using Date = std::chrono::sys_days;
/// Since midnight.
using TimeMillis = std::chrono::milliseconds;
using TimeMicros = std::chrono::microseconds;
using TimestampMillis = std::chrono::sys_time<std::chrono::milliseconds>;
using TimestampMicros = std::chrono::sys_time<std::chrono::microseconds>;
using TimestampNanos = std::chrono::sys_time<std::chrono::nanoseconds>;
using LocalTimestampMillis = std::chrono::local_time<std::chrono::milliseconds>;
using LocalTimestampMicros = std::chrono::local_time<std::chrono::microseconds>;
using LocalTimestampNanos = std::chrono::local_time<std::chrono::nanoseconds>;

struct Duration {
  std::uint32_t months = 0;
  std::uint32_t days = 0;
  std::uint32_t milliseconds = 0;

  friend bool operator==(const Duration&, const Duration&) = default;
};

__extension__ using Int128 = __int128;

inline constexpr int max_decimal_precision = 38;

namespace detail {
Result<Int128> parse_decimal(std::string_view text, int precision, int scale);
std::string format_decimal(Int128 unscaled, int scale);
}  // namespace detail

/// A number of up to `Precision` digits, `Scale` of them after the point. A derived schema keeps it in `bytes`, or in a
/// `fixed` if `FixedSize` is given.
template <int Precision, int Scale = 0, std::size_t FixedSize = 0>
struct Decimal {
  static_assert(1 <= Precision && Precision <= max_decimal_precision, "a Decimal has from 1 to 38 digits");
  static_assert(0 <= Scale && Scale <= Precision, "the scale of a Decimal is from 0 to its precision");

  /// With a scale of 2, 1999 stands for 19.99.
  Int128 unscaled = 0;

  /// Reads text such as "-19.99". It fails rather than round.
  static Result<Decimal> parse(std::string_view text) {
    const Result<Int128> parsed = detail::parse_decimal(text, Precision, Scale);
    if (!parsed) return parsed.error();
    return Decimal{*parsed};
  }

  std::string to_string() const { return detail::format_decimal(unscaled, Scale); }

  friend auto operator<=>(const Decimal&, const Decimal&) = default;
};

/// A `T` on the heap that is copied and compared as a value, so that a record can contain itself:
/// `std::optional<Box<Node>> next`. It is never null: a new or moved-from box holds `T()`.
template <class T>
class Box {
 public:
  Box() = default;
  template <class U>
    requires std::same_as<std::remove_cvref_t<U>, T>
  Box(U&& value) : value_(std::make_unique<T>(std::forward<U>(value))) {}
  Box(const Box& other) : value_(other.value_ ? std::make_unique<T>(*other.value_) : nullptr) {}
  Box(Box&&) noexcept = default;
  Box& operator=(Box other) noexcept {
    value_.swap(other.value_);
    return *this;
  }

  T& operator*() {
    if (!value_) value_ = std::make_unique<T>();
    return *value_;
  }
  const T& operator*() const {
    if (value_) return *value_;
    // Never destroyed, since threads may outlive `main`.
    static const T* const initial = new T();
    return *initial;
  }
  T* operator->() { return std::addressof(**this); }
  const T* operator->() const { return std::addressof(**this); }

  friend bool operator==(const Box& left, const Box& right) { return left.value_ == right.value_ || *left == *right; }

 private:
  /// Made on first use, or else a type whose first alternative is a box of itself could not be constructed.
  std::unique_ptr<T> value_;
};

}  // namespace weir::avro
