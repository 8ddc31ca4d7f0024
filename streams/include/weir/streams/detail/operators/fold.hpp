#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <weir/streams/dsl/handles.hpp>
#include <weir/streams/serde.hpp>

// A fold is called as `fold(key, value, aggregate, fresh)`. It adds the value to the aggregate and returns whether the
// row is to exist. A `fresh` aggregate holds the initial value.

namespace weir::detail {

template <class R>
inline constexpr bool means_in_place = std::is_void_v<R> || std::is_same_v<R, streams::RowAction>;

/// Whether a number of type `From` may lose its fraction, its precision or its high bits as a `To`.
template <class From, class To>
constexpr bool is_cut_short() {
  if constexpr (!std::is_arithmetic_v<From> || !std::is_arithmetic_v<To>) {
    return false;
  } else if constexpr (std::is_floating_point_v<From> != std::is_floating_point_v<To>) {
    return std::is_floating_point_v<From>;
  } else {
    // Arithmetic on anything narrower gives an int.
    return sizeof(From) > sizeof(To) && sizeof(From) > sizeof(int);
  }
}

/// Makes `call`, which changes `aggregate` or returns its new value. Returns whether the row is to exist.
template <class A, class F>
bool apply_update(A& aggregate, const F& call) {
  using R = std::remove_cvref_t<decltype(call())>;
  static_assert(!is_cut_short<NonNull<R>, A>(),
                "the function returns a wider number than the aggregate, whose type is that of the initial value: "
                "write that as 0.0 or std::int64_t{0}");
  if constexpr (std::is_void_v<R>) {
    call();
  } else if constexpr (std::is_same_v<R, streams::RowAction>) {
    return call() == streams::RowAction::keep;
  } else if constexpr (is_optional<R>) {
    R result = call();
    if (!result) return false;
    aggregate = std::move(*result);
  } else {
    static_assert(std::is_assignable_v<A&, R> && (std::is_same_v<A, bool> || !std::is_same_v<R, bool>),
                  "the function must return nothing, a RowAction, or the new aggregate");
    aggregate = call();
  }
  return true;
}

struct CountFold {
  bool operator()(const auto& /*key*/, const auto& /*value*/, std::int64_t& count, bool /*fresh*/) const {
    count += step;
    return true;
  }

  std::int64_t step = 1;
};

template <class F>
struct AggregateFold {
  template <class K, class V, class A>
  bool operator()(const K& key, const V& value, A& aggregate, bool /*fresh*/) {
    static_assert(std::is_invocable_v<F&, const K&, const V&, A&>,
                  "the aggregator must take (const K& key, const V& value, A& aggregate), where A is the type of the "
                  "initial value");
    if constexpr (means_in_place<decltype(aggregator(key, value, aggregate))>) {
      static_assert(!std::is_invocable_v<F&, const K&, const V&, A&&>,
                    "an aggregator that does not return the aggregate must take it as A&");
      if constexpr (is_cut_short<NonNull<V>, A>()) {
        static_assert(!std::is_invocable_v<F&, const K&, const V&, NonNull<V>&>,
                      "the values are wider numbers than the aggregate, whose type is that of the initial value: write "
                      "that as 0.0 or std::int64_t{0}, or name the aggregate's type in place of auto&");
      }
    }
    return apply_update(aggregate, [&]() -> decltype(auto) { return aggregator(key, value, aggregate); });
  }

  F aggregator;
};

template <class F>
struct ReduceFold {
  template <class V>
  bool operator()(const auto& /*key*/, const V& value, V& aggregate, bool fresh) {
    static_assert(std::is_invocable_v<F&, V&, const V&>, "the reducer must take (V& aggregate, const V& value)");
    if constexpr (means_in_place<decltype(reducer(aggregate, value))>) {
      static_assert(!std::is_invocable_v<F&, V&&, const V&>,
                    "a reducer that does not return the aggregate must take it as V&");
    }
    if (!fresh) return apply_update(aggregate, [&]() -> decltype(auto) { return reducer(aggregate, value); });
    aggregate = value;
    return true;
  }

  F reducer;
};

}  // namespace weir::detail
