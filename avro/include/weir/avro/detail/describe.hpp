#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <weir/avro/detail/bound_type.hpp>
#include <weir/avro/types.hpp>
#include <weir/topic_partition.hpp>

// Makes the `BoundType` of a C++ type.

namespace weir::avro::detail {

/// Has a static `describe()` for each type that Avro can hold.
template <class T>
struct Binding {};

template <class T>
concept Bound = requires { Binding<T>::describe(); };

template <class T>
const BoundType& bound_type() {
  static_assert(Bound<T>, "Avro cannot hold this type: give it WEIR_AVRO_RECORD or WEIR_AVRO_ENUM");
  static constexpr BoundType type = [] {
    BoundType described = Binding<T>::describe();
    described.size = sizeof(T);
    return described;
  }();
  return type;
}

// Scalars.

template <Shape Kind, LogicalType Logical = LogicalType::none>
struct PlainBinding {
  static constexpr BoundType describe() { return {.shape = Kind, .logical = Logical}; }
};

template <class Integer, LogicalType Logical = LogicalType::none>
struct IntegerBinding {
  static_assert(sizeof(Integer) <= sizeof(std::int64_t), "Avro's integers have at most 64 bits");

  static constexpr BoundType describe() {
    constexpr auto max = std::min<std::uint64_t>(std::numeric_limits<Integer>::max(), INT64_MAX);
    return {.shape = Shape::integer, .logical = Logical, .min = +std::numeric_limits<Integer>::min(), .max = max};
  }
};

template <class T>
inline constexpr LogicalType time_type = std::same_as<T, Date>                   ? LogicalType::date
                                         : std::same_as<T, TimeMillis>           ? LogicalType::time_millis
                                         : std::same_as<T, TimeMicros>           ? LogicalType::time_micros
                                         : std::same_as<T, TimestampMillis>      ? LogicalType::timestamp_millis
                                         : std::same_as<T, TimestampMicros>      ? LogicalType::timestamp_micros
                                         : std::same_as<T, TimestampNanos>       ? LogicalType::timestamp_nanos
                                         : std::same_as<T, LocalTimestampMillis> ? LogicalType::local_timestamp_millis
                                         : std::same_as<T, LocalTimestampMicros> ? LogicalType::local_timestamp_micros
                                         : std::same_as<T, LocalTimestampNanos>  ? LogicalType::local_timestamp_nanos
                                                                                 : LogicalType::none;

template <class T>
concept Byte = std::same_as<T, std::uint8_t> || std::same_as<T, std::byte>;

template <>
struct Binding<std::monostate> : PlainBinding<Shape::null> {};
template <>
struct Binding<bool> : PlainBinding<Shape::boolean> {};
template <std::integral T>
  requires(!std::is_const_v<T>)
struct Binding<T> : IntegerBinding<T> {};
template <class T>
  requires(time_type<T> != LogicalType::none)
struct Binding<T> : IntegerBinding<typename T::rep, time_type<T>> {};
template <>
struct Binding<float> : PlainBinding<Shape::real> {};
template <>
struct Binding<double> : PlainBinding<Shape::real> {};
template <>
struct Binding<std::string> : PlainBinding<Shape::string> {};
template <Byte T, std::size_t Size>
  requires(Size > 0)
struct Binding<std::array<T, Size>> : PlainBinding<Shape::fixed> {};
template <>
struct Binding<Duration> : PlainBinding<Shape::fixed, LogicalType::duration> {};
template <>
struct Binding<Uuid> : PlainBinding<Shape::uuid, LogicalType::uuid> {};

template <int Precision, int Scale, std::size_t FixedSize>
struct Binding<Decimal<Precision, Scale, FixedSize>> {
  static constexpr BoundType describe() {
    return {.shape = Shape::decimal,
            .logical = LogicalType::decimal,
            .precision = Precision,
            .scale = Scale,
            .fixed_size = FixedSize};
  }
};

// Containers.

template <class T>
struct Binding<std::vector<T>> {
  using Vector = std::vector<T>;

  static constexpr BoundType describe() {
    BoundType type{.shape = Byte<T> ? Shape::bytes : Shape::array};
    if constexpr (!Byte<T>) type.element = bound_type<T>;
    type.resize = [](void* self, std::size_t count) -> void* {
      static_cast<Vector*>(self)->resize(count);
      return first_of(*static_cast<Vector*>(self));
    };
    type.elements = [](const void* self) {
      return Elements{first_of(*static_cast<const Vector*>(self)), static_cast<const Vector*>(self)->size()};
    };
    if constexpr (std::same_as<T, bool>) {
      type.set_bit = [](void* self, std::size_t index, bool bit) { (*static_cast<Vector*>(self))[index] = bit; };
      type.get_bit = [](const void* self, std::size_t index) -> bool {
        return (*static_cast<const Vector*>(self))[index];
      };
    }
    return type;
  }

  static auto first_of([[maybe_unused]] auto& vector) {
    if constexpr (std::same_as<T, bool>) {
      return nullptr;
    } else {
      return vector.data();
    }
  }
};

template <class T>
struct Binding<std::map<std::string, T>> {
  using Map = std::map<std::string, T>;

  static constexpr BoundType describe() {
    BoundType type{.shape = Shape::map, .element = bound_type<T>, .read_entries = read_entries};
    type.elements = [](const void* self) { return Elements{nullptr, static_cast<const Map*>(self)->size()}; };
    type.write_entries = [](const void* self, EntrySink& sink) {
      for (const auto& [key, element] : *static_cast<const Map*>(self)) sink.write_entry(key, std::addressof(element));
    };
    return type;
  }

  /// Reuses the nodes of the old entries.
  static void read_entries(void* self, EntrySource& source) {
    Map& map = *static_cast<Map*>(self);
    Map spare;
    spare.swap(map);
    while (const std::optional<std::string_view> key = source.next_key()) {
      typename Map::iterator entry;
      if (spare.empty()) {
        entry = map.try_emplace(map.end(), std::string(*key));
      } else {
        auto node = spare.extract(spare.begin());
        node.key() = *key;
        entry = map.insert(map.end(), std::move(node));
      }
      source.read_element(std::addressof(entry->second));
    }
  }
};

template <class T>
struct Binding<Box<T>> {
  static constexpr BoundType describe() {
    BoundType type{.shape = Shape::box, .element = bound_type<T>};
    type.elements = [](const void* self) { return Elements{static_cast<const Box<T>*>(self)->operator->(), 1}; };
    type.open = [](void* self) -> void* { return static_cast<Box<T>*>(self)->operator->(); };
    return type;
  }
};

// Unions.

template <class T>
void* select_null(void* self) {
  static_cast<std::optional<T>*>(self)->reset();
  return self;
}

template <class T>
void* select_present(void* self) {
  auto& optional = *static_cast<std::optional<T>*>(self);
  return std::addressof(optional ? *optional : optional.emplace());
}

template <class Variant, std::size_t Index>
void* select_alternative(void* self) {
  auto& variant = *static_cast<Variant*>(self);
  return variant.index() == Index ? std::get_if<Index>(&variant) : std::addressof(variant.template emplace<Index>());
}

template <class Variant>
Active active_alternative(const void* self) {
  const auto& variant = *static_cast<const Variant*>(self);
  return {variant.index(), std::visit([](const auto& held) -> const void* { return std::addressof(held); }, variant)};
}

template <class T>
struct Binding<std::optional<T>> {
  static constexpr std::array<Alternative, 2> alternatives{
      {{bound_type<std::monostate>, select_null<T>}, {bound_type<T>, select_present<T>}}};

  static constexpr BoundType describe() {
    return {.shape = Shape::choice, .alternatives = alternatives, .active = [](const void* self) {
              const auto& optional = *static_cast<const std::optional<T>*>(self);
              return optional ? Active{1, std::addressof(*optional)} : Active{0, self};
            }};
  }
};

template <class... T>
struct Binding<std::variant<T...>> {
  using Variant = std::variant<T...>;

  static constexpr auto alternatives = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{Alternative{bound_type<T>, select_alternative<Variant, Index>}...};
  }(std::index_sequence_for<T...>());

  static constexpr BoundType describe() {
    return {.shape = Shape::choice, .alternatives = alternatives, .active = active_alternative<Variant>};
  }
};

/// One union, since Avro's do not nest.
template <class... T>
struct Binding<std::optional<std::variant<T...>>> {
  using Variant = std::variant<T...>;

  template <std::size_t Index>
  static void* select(void* self) {
    return select_alternative<Variant, Index>(select_present<Variant>(self));
  }

  static constexpr auto alternatives = []<std::size_t... Index>(std::index_sequence<Index...>) {
    return std::array{Alternative{bound_type<std::monostate>, select_null<Variant>},
                      Alternative{bound_type<T>, select<Index>}...};
  }(std::index_sequence_for<T...>());

  static constexpr BoundType describe() {
    return {.shape = Shape::choice, .alternatives = alternatives, .active = [](const void* self) {
              const auto& optional = *static_cast<const std::optional<Variant>*>(self);
              if (!optional) return Active{0, self};
              const Active inner = active_alternative<Variant>(std::addressof(*optional));
              return Active{inner.index + 1, inner.value};
            }};
  }
};

// Structs and enums with a macro.

/// What the macros call.
template <class T>
class Lister {
 public:
  using Listed = T;

  explicit Lister(Listing& listing) : listing_(listing) {}

  void name(std::string_view full_name) { listing_.name = full_name; }
  void schema(std::string_view text) { listing_.schema = text; }
  void defaults() { listing_.defaults = sample_.release(); }
  void default_symbol(std::string_view symbol_name, T /*checked*/) { listing_.default_symbol = symbol_name; }
  void symbol(std::string_view symbol_name, T value) {
    listing_.symbols.push_back({symbol_name, static_cast<std::int64_t>(value)});
  }

  template <class Member, class Owner>
  void member(std::string_view field_name, Member Owner::* pointer) {
    static_assert(requires(Owner* base) { static_cast<T*>(base); }, "Avro cannot bind a member of a virtual base");
    const auto offset = reinterpret_cast<const std::byte*>(std::addressof(*sample_.*pointer)) -
                        reinterpret_cast<const std::byte*>(sample_.get());
    listing_.members.push_back({field_name, &bound_type<Member>(), static_cast<std::size_t>(offset)});
  }

 private:
  Listing& listing_;
  std::unique_ptr<T> sample_ = std::make_unique<T>();
};

template <class T>
  requires requires { weir_detail_avro_list(std::type_identity<T>(), nullptr); }
struct Binding<T> {
  static const Listing& listing() {
    // Never destroyed, since threads may outlive `main`.
    static const Listing* const listed = [] {
      auto fresh = std::make_unique<Listing>();
      weir_detail_avro_list(std::type_identity<T>(), Lister<T>(*fresh));
      return fresh.release();
    }();
    return *listed;
  }

  static constexpr BoundType describe() {
    BoundType type{.shape = Shape::record};
    if constexpr (std::is_enum_v<T>) {
      type = IntegerBinding<std::underlying_type_t<T>>::describe();
      type.shape = Shape::enumeration;
    }
    type.listing = listing;
    return type;
  }
};

}  // namespace weir::avro::detail
