#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <weir/streams/detail/json_type.hpp>
#include <weir/streams/serde.hpp>

// The one header that needs nlohmann-json. No other header includes it.

/// Makes JSON the serde of a struct: `WEIR_JSON_SERDE(Trade, symbol, price, size);` in the struct's own namespace.
/// It is an object with up to 63 public members, under their names and in the order given here.
#define WEIR_JSON_SERDE(Type, ...) WEIR_DETAIL_JSON_SERDE(Type, false, __VA_ARGS__)

/// The same, but a member that the JSON lacks gets the value that it has in `Type()`. So a stored struct can grow.
#define WEIR_JSON_SERDE_WITH_DEFAULTS(Type, ...) WEIR_DETAIL_JSON_SERDE(Type, true, __VA_ARGS__)

#define WEIR_DETAIL_JSON_SERDE(Type, has_defaults, ...)                                                           \
  template <class WeirJsonVisit>                                                                                  \
  std::bool_constant<has_defaults> weir_detail_json_members(std::type_identity<Type>, WeirJsonVisit weir_visit) { \
    using WeirJsonStruct = Type;                                                                                  \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WEIR_DETAIL_JSON_MEMBER, __VA_ARGS__))                               \
    return {};                                                                                                    \
  }                                                                                                               \
  static_assert(std::is_default_constructible_v<Type>, "a type with a serde needs a default constructor")

#define WEIR_DETAIL_JSON_MEMBER(name)                                                                                \
  static_assert(::weir::detail::is_json_member<WeirJsonVisit, decltype(WeirJsonStruct::name)>,                       \
                "JSON cannot hold the member `" #name "`: give its type WEIR_JSON_SERDE, or to_json and from_json"); \
  weir_visit(#name, ::weir::detail::JsonMemberTag<&WeirJsonStruct::name>());

namespace weir::detail {

template <auto Pointer>
struct JsonMemberTag {};

template <class T>
using JsonHasDefaults = decltype(weir_detail_json_members(std::type_identity<T>(), nullptr));

template <class T>
concept JsonStruct = requires { typename JsonHasDefaults<T>; };

template <class T>
concept JsonArray = std::same_as<T, std::vector<typename T::value_type>>;

template <class T>
concept JsonMap = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

template <class T>
consteval bool json_can_hold() {
  // A pointer or a view would outlive the text that it was read from.
  if constexpr (std::is_const_v<T> || std::is_pointer_v<T> || std::same_as<T, std::string_view>) {
    return false;
  } else if constexpr (JsonStruct<T> || std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
    return true;
  } else if constexpr (is_optional<T> || JsonArray<T>) {
    return json_can_hold<typename T::value_type>();
  } else if constexpr (JsonMap<T>) {
    return json_can_hold<typename T::mapped_type>();
  } else {
    return requires(T& value, const nlohmann::json& json) {
      nlohmann::json(std::as_const(value));
      value = json.template get<T>();
    };
  }
}

/// Only the pass that lists the members complains, so it is said once. And it is said only when the serde is used, so
/// a member's conversions may follow the macro.
template <class Visit, class Member>
inline constexpr bool is_json_member = true;
template <class Visit, class Member>
  requires Visit::checks_members
inline constexpr bool is_json_member<Visit, Member> = json_can_hold<Member>();

// Enums.

/// `NLOHMANN_JSON_SERIALIZE_ENUM` takes an unknown spelling for the first one. Its `from_json` accepts any type for
/// the JSON and compares it with each spelling, so this type, which equals nothing, learns them all.
struct JsonSpellingProbe : nlohmann::json {
  using nlohmann::json::json;

  std::vector<nlohmann::json>* compared = nullptr;

  template <std::same_as<JsonSpellingProbe> Probe>
  friend bool operator==(const Probe& spelling, const Probe& probe) {
    if (probe.compared) probe.compared->push_back(static_cast<const nlohmann::json&>(spelling));
    return false;
  }
};

struct NotJson {};

template <class Enum>
struct JsonSpelling {
  nlohmann::json json;
  Enum value;
  /// What is written for `value`, which may have several spellings.
  std::string text;
};

/// Empty unless the enum has `NLOHMANN_JSON_SERIALIZE_ENUM`.
template <class Enum>
std::vector<JsonSpelling<Enum>> find_json_spellings() {
  std::vector<JsonSpelling<Enum>> spellings;
  if constexpr (requires(const NotJson& other, Enum& value) { from_json(other, value); }) {
    std::vector<nlohmann::json> compared;
    JsonSpellingProbe probe;
    probe.compared = &compared;
    try {
      Enum ignored{};
      from_json(std::as_const(probe), ignored);
    } catch (const std::exception&) {
      // The program has written this conversion itself, and it refuses what it does not know.
      return spellings;
    }
    for (const nlohmann::json& json : compared) {
      const auto value = json.get<Enum>();
      spellings.push_back({json, value, nlohmann::json(value).dump()});
    }
  }
  return spellings;
}

template <class Enum>
const std::vector<JsonSpelling<Enum>>& json_spellings() {
  // Never destroyed, since threads may outlive `main`.
  static const auto* const spellings = new std::vector<JsonSpelling<Enum>>(find_json_spellings<Enum>());
  return *spellings;
}

template <class Enum>
[[noreturn]] void refuse_json_spelling() {
  std::string known;
  for (const auto& spelling : json_spellings<Enum>()) known += (known.empty() ? "" : ", ") + spelling.json.dump();
  refuse_json("must be one of " + known);
}

template <class Enum>
const std::string& json_spelling_of(Enum value) {
  for (const auto& spelling : json_spellings<Enum>()) {
    if (spelling.value == value) return spelling.text;
  }
  refuse_json_spelling<Enum>();
}

// What is left to nlohmann-json, in the program's own version.

template <class T>
concept JsonRange = requires(const T& range) {
  typename T::value_type;
  range.begin() != range.end();
} && !nlohmann::detail::is_basic_json<T>::value;

template <class T>
concept JsonTuple = requires { std::tuple_size<T>::value; };

/// Refuses what nlohmann-json would read as another value: an unknown spelling, or a number that does not fit. It looks
/// into containers, but cannot look into a type that has its own conversions.
template <class T>
void check_json_for(const nlohmann::json& json) {
  if constexpr (JsonTuple<T>) {
    if (json.is_array() && json.size() > std::tuple_size_v<T>) refuse_json("has too many elements");
  }
  if constexpr (std::is_enum_v<T>) {
    const auto& spellings = json_spellings<T>();
    if (!spellings.empty()) {
      if (std::ranges::none_of(spellings, [&](const auto& each) { return each.json == json; }))
        refuse_json_spelling<T>();
    } else if (json.is_number()) {
      const nlohmann::json back(json.get<T>());
      if (back.is_number() && back.get<double>() != json.get<double>())
        refuse_json("must be an integer that fits its enum");
    }
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    constexpr auto min = static_cast<std::int64_t>(+std::numeric_limits<T>::min());
    constexpr auto max = static_cast<std::uint64_t>(std::numeric_limits<T>::max());
    const bool fits = json.is_number_unsigned() ? json.get<std::uint64_t>() <= max
                                                : json.is_number_integer() && json.get<std::int64_t>() >= min;
    if (json.is_boolean() || (json.is_number() && !fits)) refuse_json_integer(min, max);
  } else if constexpr (std::floating_point<T>) {
    if (json.is_boolean() || (json.is_number() && std::isinf(json.get<T>()))) refuse_json("must be a number that fits");
  } else if constexpr (JsonRange<T>) {
    if (json.is_array()) {
      for (const nlohmann::json& element : json) check_json_for<typename T::value_type>(element);
    } else if constexpr (requires { typename T::mapped_type; }) {
      if (!json.is_object()) return;
      for (const nlohmann::json& element : json) check_json_for<typename T::mapped_type>(element);
    }
  } else if constexpr (JsonTuple<T>) {
    if (!json.is_array() || json.size() < std::tuple_size_v<T>) return;
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (check_json_for<std::remove_cvref_t<std::tuple_element_t<Index, T>>>(json[Index]), ...);
    }(std::make_index_sequence<std::tuple_size_v<T>>());
  }
}

/// Refuses what nlohmann-json would write as another value: an unlisted enumerator, or a number that is not finite.
template <class T>
void check_for_json([[maybe_unused]] const T& value) {
  if constexpr (std::is_enum_v<T>) {
    if (!json_spellings<T>().empty()) json_spelling_of(value);
  } else if constexpr (std::floating_point<T>) {
    if (!std::isfinite(value)) refuse_json("holds NaN or an infinity, which this container would write as null");
  } else if constexpr (JsonRange<T>) {
    // Not so for a path, whose elements are paths.
    if constexpr (std::convertible_to<decltype(*value.begin()), const typename T::value_type&>) {
      for (const typename T::value_type& element : value) check_for_json(element);
    }
  } else if constexpr (requires { std::get<0>(value); } && JsonTuple<T>) {
    std::apply([](const auto&... element) { (check_for_json(element), ...); }, value);
  }
}

template <class T>
void convert_from_json(void* target, std::string_view text, bool is_string) {
  T& value = *static_cast<T*>(target);
  if constexpr (std::is_enum_v<T>) {
    for (const auto& spelling : json_spellings<T>()) {
      const auto* word = spelling.json.template get_ptr<const std::string*>();
      if (is_string && word && *word == text) {
        value = spelling.value;
        return;
      }
    }
  }
  nlohmann::json json = is_string ? nlohmann::json(std::string(text)) : nlohmann::json::parse(text);
  if constexpr (std::same_as<T, nlohmann::json>) {
    value = std::move(json);
  } else {
    check_json_for<T>(json);
    value = std::as_const(json).template get<T>();
  }
}

template <class T>
std::string_view convert_to_json(const void* source, std::string& buffer) {
  const T& value = *static_cast<const T*>(source);
  if constexpr (std::is_enum_v<T>) {
    if (!json_spellings<T>().empty()) return json_spelling_of(value);
  }
  check_for_json(value);
  buffer = nlohmann::json(value).dump();
  return buffer;
}

// Descriptions of types.

template <class T>
const JsonType& json_type();

template <class T>
struct JsonMemberLister {
  static constexpr bool checks_members = true;
  JsonObject* object;
  const T* instance;

  template <class Member, class Owner, Member Owner::* Pointer>
  void operator()(std::string_view name, JsonMemberTag<Pointer> /*tag*/) const {
    if constexpr (json_can_hold<Member>()) {
      JsonMember member{.name = name, .type = &json_type<Member>()};
      if constexpr (requires(Owner* base) { static_cast<T*>(base); }) {
        member.offset = reinterpret_cast<const std::byte*>(std::addressof(instance->*Pointer)) -
                        reinterpret_cast<const std::byte*>(instance);
      } else {
        member.locate = [](void* owner) -> void* { return std::addressof(static_cast<T*>(owner)->*Pointer); };
      }
      object->add(std::move(member), !JsonHasDefaults<T>::value && !is_optional<Member>);
    }
  }
};

template <class T>
const JsonObject& json_object(const void* instance) {
  // Never destroyed, since threads may outlive `main`.
  static const JsonObject* const object = [&] {
    auto listed = std::make_unique<JsonObject>();
    weir_detail_json_members(std::type_identity<T>(),
                             JsonMemberLister<T>{listed.get(), static_cast<const T*>(instance)});
    return listed.release();
  }();
  return *object;
}

/// The object is reused, so a missing member would otherwise keep the value of an earlier record.
template <class T>
void reset_json_members(void* object, std::uint64_t missing) {
  T& value = *static_cast<T*>(object);
  [[maybe_unused]] auto fresh = std::conditional_t<JsonHasDefaults<T>::value, T, NotJson>();
  weir_detail_json_members(std::type_identity<T>(), [&]<auto Pointer>(const char*, JsonMemberTag<Pointer>) {
    using Member = std::remove_reference_t<decltype(value.*Pointer)>;
    if ((std::exchange(missing, missing >> 1) & 1) == 0) return;
    if constexpr (JsonHasDefaults<T>::value && json_can_hold<Member>()) {
      value.*Pointer = std::move(fresh.*Pointer);
    } else if constexpr (is_optional<Member>) {
      (value.*Pointer).reset();
    }
  });
}

template <class T>
consteval JsonType describe_json_container() {
  JsonType type;
  if constexpr (is_optional<T>) {
    using Element = typename T::value_type;
    type = {.kind = JsonKind::optional, .element = json_type<Element>};
    type.clear = [](void* self) { static_cast<T*>(self)->reset(); };
    type.add = [](void* self, std::string_view) -> void* {
      T& optional = *static_cast<T*>(self);
      // A struct may have members that are not listed, which must not come from an earlier record.
      return std::addressof(optional && !JsonStruct<Element> ? *optional : optional.emplace());
    };
    type.elements = [](const void* self) {
      const T& optional = *static_cast<const T*>(self);
      return optional ? std::as_bytes(std::span(std::addressof(*optional), 1)) : std::span<const std::byte>();
    };
  } else if constexpr (JsonArray<T>) {
    type = {.kind = JsonKind::array, .element = json_type<typename T::value_type>};
    type.clear = [](void* self) { static_cast<T*>(self)->clear(); };
    type.add = [](void* self, std::string_view) -> void* {
      return std::addressof(static_cast<T*>(self)->emplace_back());
    };
    type.elements = [](const void* self) {
      const T& array = *static_cast<const T*>(self);
      return std::as_bytes(std::span(array.data(), array.size()));
    };
  } else {
    type = {.kind = JsonKind::map, .element = json_type<typename T::mapped_type>};
    type.clear = [](void* self) { static_cast<T*>(self)->clear(); };
    type.add = [](void* self, std::string_view key) -> void* {
      return std::addressof((*static_cast<T*>(self))[std::string(key)]);
    };
    type.for_each_entry = [](const void* self, const JsonEntryVisitor& visit) {
      for (const auto& [key, element] : *static_cast<const T*>(self)) visit(key, std::addressof(element));
    };
  }
  type.size = sizeof(T);
  return type;
}

template <class T>
consteval JsonType describe_json() {
  if constexpr (JsonStruct<T>) {
    return {
        .kind = JsonKind::object, .size = sizeof(T), .object = json_object<T>, .reset_members = reset_json_members<T>};
  } else if constexpr (std::same_as<T, std::vector<bool>>) {
    return {.kind = JsonKind::bits, .size = sizeof(T)};
  } else if constexpr (is_optional<T> || JsonArray<T> || JsonMap<T>) {
    return describe_json_container<T>();
  } else if constexpr (std::same_as<T, bool>) {
    return {.kind = JsonKind::boolean, .size = sizeof(T)};
  } else if constexpr (std::integral<T>) {
    using Limits = std::numeric_limits<T>;
    return {.kind = JsonKind::integer, .size = sizeof(T), .min = Limits::min(), .max = Limits::max()};
  } else if constexpr (std::floating_point<T>) {
    return {.kind = JsonKind::real, .size = sizeof(T)};
  } else if constexpr (std::same_as<T, std::string>) {
    return {.kind = JsonKind::string, .size = sizeof(T)};
  } else {
    return {.kind = JsonKind::converted,
            .size = sizeof(T),
            .from_text = convert_from_json<T>,
            .to_text = convert_to_json<T>};
  }
}

template <class T>
const JsonType& json_type() {
  static_assert(json_can_hold<T>(), "JSON cannot hold this type: give it WEIR_JSON_SERDE, or to_json and from_json");
  if constexpr (json_can_hold<T>()) {
    static constexpr JsonType type = describe_json<T>();
    return type;
  } else {
    std::terminate();
  }
}

}  // namespace weir::detail

/// Lets a struct with `WEIR_JSON_SERDE` be part of what nlohmann-json converts. Conversions of its own come first.
template <weir::detail::JsonStruct T>
struct nlohmann::adl_serializer<T, void> {
  template <class Json>
  static void to_json(Json& json, const T& value) {
    if constexpr (requires { ::nlohmann::to_json(json, value); }) {
      ::nlohmann::to_json(json, value);
    } else {
      json = Json::parse(weir::detail::write_inner_json(weir::detail::json_type<T>(), std::addressof(value)));
    }
  }

  template <class Json>
  static void from_json(const Json& json, T& value) {
    if constexpr (requires { ::nlohmann::from_json(json, value); }) {
      ::nlohmann::from_json(json, value);
    } else {
      weir::detail::read_inner_json(json.dump(), weir::detail::json_type<T>(), std::addressof(value));
    }
  }
};

namespace weir::streams {

/// Compact JSON in UTF-8. `T` and its members may be structs with `WEIR_JSON_SERDE`, numbers, `bool`, `std::string`,
/// `std::optional`, `std::vector`, `std::map` with string keys, and whatever else nlohmann-json converts.
///
/// Reading skips unknown members and takes a missing optional as null. It fails on any other missing member, on a
/// number that does not fit, on an unknown spelling of an enum, and on more than 128 levels of nesting. The text may
/// have `Limit` bytes, and the containers that it fills four times as many. No error quotes the text.
template <class T, std::size_t Limit = detail::default_json_limit>
struct JsonSerde {
  static_assert(Limit <= std::size_t{1} << 31, "the limit of a JSON serde is at most 2 GiB");

  /// Throws `Exception` for what could not be read back, such as a string that is not UTF-8.
  static void serialize(const T& value, std::string& out) {
    detail::write_json(detail::json_type<T>(), std::addressof(value), out, Limit);
  }

  /// After a failure, `value` holds parts of the old value and of the new one.
  static Result<void> deserialize(std::string_view bytes, T& value) {
    return detail::read_json(bytes, detail::json_type<T>(), std::addressof(value), Limit);
  }
};

template <detail::JsonStruct T>
struct Serde<T> : JsonSerde<T> {};

}  // namespace weir::streams
