#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include <weir/streams/serde.hpp>

// How joins call their users' functions.

namespace weir::detail {

enum class JoinKind : std::uint8_t { inner, left, outer };

/// The numbers are those in Java's store of unmatched records.
enum class JoinSide : std::uint8_t { right = 0, left = 1 };

/// Whether a record or row of `side` has a result even without a partner.
constexpr bool is_preserved(JoinKind kind, JoinSide side) {
  return kind == JoinKind::outer || (kind == JoinKind::left && side == JoinSide::left);
}

// Each of these turns a pointer into an argument, which is valid until its next call.

template <class T>
struct AsReference {
  const T& operator()(const T* value) const { return *value; }
};

template <class T>
class AsOptional {
 public:
  const std::optional<T>& operator()(const T* value) {
    if (value == nullptr) return none_;
    copy_ = *value;
    return copy_;
  }

 private:
  // Two, so that the copy keeps its memory.
  std::optional<T> copy_;
  std::optional<T> none_;
};

template <class T>
struct AsPointer {
  /// Unlike a pointer, it does not convert to `bool`.
  struct Pointer {
    template <std::same_as<const T*> Target>
    operator Target() const {
      return value;
    }

    const T* value;
  };

  Pointer operator()(const T* value) const { return {value}; }
};

/// Gives a pointer as a `Target`, which is `T` or, if the pointer may be null, `std::optional<T>`.
template <class Target>
using As = std::conditional_t<is_optional<Target>, AsOptional<NonNull<Target>>, AsReference<Target>>;

/// A user's joiner. `K` is void where it cannot take a key.
template <JoinKind Kind, class K, class Left, class Right, class F>
class Joiner {
  template <template <class> class Nullable>
  struct Form {
    using PassLeft = std::conditional_t<Kind == JoinKind::outer, Nullable<Left>, AsReference<Left>>;
    using PassRight = std::conditional_t<Kind == JoinKind::inner, AsReference<Right>, Nullable<Right>>;

    template <class... Key>
    static constexpr bool takes = std::is_invocable_v<F&, const Key&..., std::invoke_result_t<PassLeft&, const Left*>,
                                                      std::invoke_result_t<PassRight&, const Right*>>;
    static constexpr bool fits = takes<> || requires { requires !std::is_void_v<K> && takes<K>; };
  };
  using Chosen = std::conditional_t<Form<AsOptional>::fits, Form<AsOptional>, Form<AsPointer>>;

  static_assert(Chosen::fits || Kind != JoinKind::inner, "the joiner must take (left value, right value)");
  static_assert(Chosen::fits || Kind != JoinKind::left,
                "the joiner must take (left value, std::optional<right value>)");
  static_assert(Chosen::fits || Kind != JoinKind::outer, "the joiner must take both values as std::optional");

  F function_;
  typename Chosen::PassLeft pass_left_;
  typename Chosen::PassRight pass_right_;

 public:
  static constexpr JoinKind kind = Kind;
  using LeftValue = Left;
  using RightValue = Right;

  explicit Joiner(F function) : function_(std::move(function)) {}

  /// A value may be null only if the other side is preserved. A result that is a reference lasts until the next call.
  decltype(auto) operator()([[maybe_unused]] const K* key, const Left* left, const Right* right) {
    if constexpr (Chosen::template takes<>) {
      return function_(pass_left_(left), pass_right_(right));
    } else if constexpr (Chosen::fits) {
      return function_(*key, pass_left_(left), pass_right_(right));
    } else {
      return false;
    }
  }
};

template <class J>
struct ResultOfJoiner {
  using Type = std::remove_cvref_t<std::invoke_result_t<J&, std::nullptr_t, std::nullptr_t, std::nullptr_t>>;
  static_assert(!std::is_void_v<Type>, "the joiner must return the joined value");
};

template <class J>
using JoinResult = typename ResultOfJoiner<J>::Type;

/// The value type of a join of two tables.
template <JoinKind Kind, class Left, class Right, class F>
using JoinedRow = NonNull<JoinResult<Joiner<Kind, void, Left, Right, F>>>;

}  // namespace weir::detail
