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

/// Makes `call`, which changes `aggregate` or returns its new value. Returns whether the row is to exist.
template <class A, class F>
bool apply_update(A& aggregate, const F& call) {
  using R = std::remove_cvref_t<decltype(call())>;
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
