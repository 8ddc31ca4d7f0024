#pragma once

#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include <weir/error.hpp>

namespace weir {

namespace detail {
[[noreturn]] void throw_error(const Error& error);
}  // namespace detail

/// A value or the error that prevented it. Test it like an optional, or call `value()` to get an exception instead.
template <class T>
class [[nodiscard]] Result {
 public:
  template <class U = T>
    requires(std::is_convertible_v<U, T> && !std::is_same_v<std::remove_cvref_t<U>, Error> &&
             !std::is_same_v<std::remove_cvref_t<U>, Result>)
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  Result(Error error) : state_(std::in_place_index<1>, std::move(error)) {}

  bool has_value() const { return state_.index() == 0; }
  explicit operator bool() const { return has_value(); }

  /// Throws `Exception` if this holds an error. A temporary gives its value away, so it is safe in a range-for.
  T& value() & { return checked(*this); }
  const T& value() const& { return checked(*this); }
  T value() && { return std::move(checked(*this)); }

  /// The same as `value()`: unlike those of `std::expected`, they check and throw.
  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(value()); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

  /// Requires `!has_value()`. The reference lives as long as this result, so copy the error out of a temporary.
  const Error& error() const { return std::get<1>(state_); }

 private:
  static auto& checked(auto& self) {
    if (!self.has_value()) detail::throw_error(self.error());
    return *std::get_if<0>(&self.state_);
  }

  std::variant<T, Error> state_;
};

/// Success, written `{}`, or an error.
template <>
class [[nodiscard]] Result<void> {
 public:
  // Not defaulted: `return {}` would then zero the error's storage on every success.
  Result() {}
  Result(Error error) : error_(std::move(error)) {}

  bool has_value() const { return !error_; }
  explicit operator bool() const { return has_value(); }

  /// Throws `Exception` if this holds an error.
  void value() const {
    if (error_) detail::throw_error(*error_);
  }

  /// Requires `!has_value()`. The reference lives as long as this result, so copy the error out of a temporary.
  const Error& error() const { return error_.value(); }

 private:
  std::optional<Error> error_;
};

}  // namespace weir
