#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <weir/streams/detail/json_checks.hpp>
#include <weir/streams/serde.hpp>

// The one header that needs nlohmann-json. Nothing else in Weir includes it.

/// Makes JSON the serde of a struct: `WEIR_JSON_SERDE(Trade, symbol, price, size);` in the struct's own namespace.
/// It is an object with up to 63 public members, under their names and in the order given here.
#define WEIR_JSON_SERDE(Type, ...)                                           \
  template <class Visit>                                                     \
  void weir_json_members(std::type_identity<Type>, Visit visit) {            \
    using WeirJsonStruct = Type;                                             \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WEIR_JSON_MEMBER, __VA_ARGS__)) \
  }                                                                          \
  static_assert(std::is_default_constructible_v<Type>, "a type with a serde needs a default constructor")

#define WEIR_JSON_MEMBER(name) visit(#name, &WeirJsonStruct::name);

namespace weir::detail {

template <class T>
concept JsonStruct = requires { weir_json_members(std::type_identity<T>(), [](const char*, auto) {}); };

template <class T>
concept JsonArray = std::same_as<T, std::vector<typename T::value_type>>;

template <class T>
concept JsonMap = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

template <std::integral T>
void read_json_integer(const nlohmann::json& json, T& value, const JsonPath& path) {
  if (!json.is_number()) path.fail_type("an integer", json.type_name());
  using Limits = std::numeric_limits<T>;
  const bool fits = json.is_number_unsigned()
                        ? std::cmp_less_equal(json.get<std::uint64_t>(), +Limits::max())
                        : json.is_number_integer() && std::cmp_greater_equal(json.get<std::int64_t>(), +Limits::min());
  if (!fits) {
    path.fail("is " + json.dump() + ", not an integer from " + std::to_string(Limits::min()) + " to " +
              std::to_string(Limits::max()));
  }
  value = json.get<T>();
}

template <std::floating_point T>
void read_json_real(const nlohmann::json& json, T& value, const JsonPath& path) {
  using Limits = std::numeric_limits<T>;
  if (json.is_number()) {
    value = json.get<T>();
    if (std::isinf(value)) path.fail("is " + json.dump() + ", which is too large for a float");
  } else if (json == "NaN") {
    value = Limits::quiet_NaN();
  } else if (json == "Infinity" || json == "-Infinity") {
    value = json == "Infinity" ? Limits::infinity() : -Limits::infinity();
  } else {
    path.fail_type("a number", json.type_name());
  }
}

template <class T>
void read_json(const nlohmann::json& json, T& value, const JsonPath& path) {
  if constexpr (JsonStruct<T>) {
    if (!json.is_object()) path.fail_type("an object", json.type_name());
    weir_json_members(std::type_identity<T>(),
                      [&]<class Member, class Owner>(const char* name, Member Owner::* member) {
                        const JsonPath inner{&path, name};
                        if (const auto found = json.find(name); found != json.end()) {
                          read_json(*found, value.*member, inner);
                        } else if constexpr (is_optional<Member>) {
                          (value.*member).reset();
                        } else {
                          inner.fail("is missing");
                        }
                      });
  } else if constexpr (is_optional<T>) {
    value.reset();
    if (!json.is_null()) read_json(json, value.emplace(), path);
  } else if constexpr (JsonArray<T>) {
    if (!json.is_array()) path.fail_type("an array", json.type_name());
    value.clear();
    for (const auto& item : json) {
      typename T::value_type element{};
      read_json(item, element, {.parent = &path, .index = value.size()});
      value.push_back(std::move(element));
    }
  } else if constexpr (JsonMap<T>) {
    if (!json.is_object()) path.fail_type("an object", json.type_name());
    value.clear();
    for (auto item = json.begin(); item != json.end(); ++item) read_json(*item, value[item.key()], {&path, item.key()});
  } else if constexpr (std::integral<T> && !std::same_as<T, bool>) {
    read_json_integer(json, value, path);
  } else if constexpr (std::floating_point<T>) {
    read_json_real(json, value, path);
  } else {
    try {
      value = json.get<T>();
    } catch (const std::exception& error) {
      path.fail("cannot be read: " + json_error(ErrorCode::deserialization_failed, error.what()).cause());
    }
  }
}

template <class T>
nlohmann::ordered_json write_json(const T& value) {
  using Json = nlohmann::ordered_json;
  if constexpr (JsonStruct<T>) {
    Json json = Json::object();
    weir_json_members(std::type_identity<T>(),
                      [&](const char* name, auto member) { json[name] = write_json(value.*member); });
    return json;
  } else if constexpr (is_optional<T>) {
    return value ? write_json(*value) : Json();
  } else if constexpr (JsonArray<T>) {
    Json json = Json::array();
    for (const typename T::value_type& element : value) json.push_back(write_json(element));
    return json;
  } else if constexpr (JsonMap<T>) {
    // Adding by key would search all earlier keys.
    Json::object_t members;
    members.reserve(value.size());
    for (const auto& [key, element] : value) members.push_back({key, write_json(element)});
    return members;
  } else if constexpr (std::floating_point<T>) {
    // JSON has no such numbers. These are the strings that Jackson writes.
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
    return value;
  } else if constexpr (std::integral<T> || std::same_as<T, std::string>) {
    return value;
  } else {
    return nlohmann::json(value);
  }
}

}  // namespace weir::detail

namespace weir::streams {

/// Compact JSON in UTF-8. `T` and its members may be structs with `WEIR_JSON_SERDE`, numbers, `bool`, `std::string`,
/// `std::optional`, `std::vector`, `std::map` with string keys, and whatever else nlohmann-json converts.
///
/// Reading skips unknown members and takes a missing optional as null. It fails on any other missing member, on a
/// number that does not fit, and on more than 128 levels of nesting.
template <class T>
struct JsonSerde {
  /// Throws `Exception` for what could not be read back, such as a string that is not UTF-8.
  static void serialize(const T& value, std::string& out) {
    try {
      const std::string text = detail::write_json(value).dump();
      detail::check_json_text(text, ErrorCode::serialization_failed).value();
      out += text;
    } catch (const nlohmann::json::exception& error) {
      throw Exception(
          detail::json_error(ErrorCode::serialization_failed, error.what()).with_context("cannot write JSON"));
    }
  }

  static Result<void> deserialize(std::string_view bytes, T& value) {
    if (auto checked = detail::check_json_text(bytes, ErrorCode::deserialization_failed); !checked) return checked;
    try {
      detail::read_json(nlohmann::json::parse(bytes), value, {});
      return {};
    } catch (const nlohmann::json::exception& error) {
      return detail::json_error(ErrorCode::deserialization_failed, error.what()).with_context("it is not JSON");
    } catch (const Exception& error) {
      return error.error();
    }
  }
};

template <detail::JsonStruct T>
struct Serde<T> : JsonSerde<T> {};

}  // namespace weir::streams
