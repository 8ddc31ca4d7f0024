#pragma once

#include <concepts>
#include <functional>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>

// How the DSL calls its users' functions. A wrong type ends here, in a short message.

namespace weir::detail {

/// A node's name, in an overload that must not match the braces of an options struct.
template <class T>
concept NodeName = std::convertible_to<T, std::string>;

template <class F, class K, class V>
decltype(auto) call_on_record(F& function, const K& key, const V& value) {
  static_assert(std::is_invocable_v<F&, const K&, const V&>,
                "the function must take (key, value), with the types of this stream or table");
  return function(key, value);
}

template <class F, class K, class V>
decltype(auto) call_on_value(F& function, const K& key, const V& value) {
  if constexpr (std::is_invocable_v<F&, const V&>) {
    return std::invoke(function, value);
  } else {
    static_assert(std::is_invocable_v<F&, const K&, const V&>,
                  "the function must take (value) or (key, value), with the types of this stream or table");
    return function(key, value);
  }
}

template <class F, class K, class V>
using Mapped = std::remove_cvref_t<decltype(call_on_record(std::declval<F&>(), std::declval<const K&>(),
                                                           std::declval<const V&>()))>;
template <class F, class K, class V>
using MappedValue = std::remove_cvref_t<decltype(call_on_value(std::declval<F&>(), std::declval<const K&>(),
                                                               std::declval<const V&>()))>;

template <class F, class K, class V>
bool call_predicate(F& predicate, const K& key, const V& value) {
  static_assert(std::is_constructible_v<bool, Mapped<F, K, V>>, "the predicate must return bool");
  return static_cast<bool>(call_on_record(predicate, key, value));
}

template <class F>
struct Negated {
  bool operator()(const auto& key, const auto& value) { return !call_predicate(predicate, key, value); }

  F predicate;
};

template <class T>
struct PairOf {
  static_assert(sizeof(T*) == 0, "the function must give the new key and value as a std::pair");
};
template <class K, class V>
struct PairOf<std::pair<K, V>> {
  using Key = std::remove_cvref_t<K>;
  using Value = std::remove_cvref_t<V>;
};

template <class T>
struct ElementOf {
  static_assert(std::ranges::input_range<T>, "the function must return a range, such as a std::vector");
  using Type = std::ranges::range_value_t<T>;
};

}  // namespace weir::detail
