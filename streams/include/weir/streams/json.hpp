#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <weir/streams/detail/json_text.hpp>
#include <weir/streams/serde.hpp>

// The one header that needs nlohmann-json. No other header includes it.

/// Makes JSON the serde of a struct: `WEIR_JSON_SERDE(Trade, symbol, price, size);` in the struct's own namespace.
/// It is an object with up to 63 public members, under their names and in the order given here.
#define WEIR_JSON_SERDE(Type, ...)                                                  \
  template <class Visit>                                                            \
  void weir_detail_json_members(std::type_identity<Type>, Visit visit) {            \
    using WeirJsonStruct = Type;                                                    \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(WEIR_DETAIL_JSON_MEMBER, __VA_ARGS__)) \
  }                                                                                 \
  static_assert(std::is_default_constructible_v<Type>, "a type with a serde needs a default constructor")

#define WEIR_DETAIL_JSON_MEMBER(name) visit(#name, &WeirJsonStruct::name);

namespace weir::detail {

template <class T>
concept JsonStruct = requires { weir_detail_json_members(std::type_identity<T>(), [](const char*, auto) {}); };

template <class T>
concept JsonArray = std::same_as<T, std::vector<typename T::value_type>>;

template <class T>
concept JsonMap = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

/// Leaves `T` to nlohmann-json, in the program's own version.
template <class T>
void convert_json(const JsonValue& json, T& value) {
  try {
    value = (json.is_string() ? nlohmann::json(json.as_string()) : nlohmann::json::parse(json.text())).get<T>();
  } catch (const std::exception& error) {
    json.fail_conversion(error.what());
  }
}

template <class T>
void read_json(const JsonValue& json, T& value) {
  if constexpr (JsonStruct<T>) {
    weir_detail_json_members(std::type_identity<T>(),
                             [&]<class Member, class Owner>(const char* name, Member Owner::* member) {
                               if (const auto found = json.member(name, !is_optional<Member>)) {
                                 read_json(*found, value.*member);
                               } else if constexpr (is_optional<Member>) {
                                 (value.*member).reset();
                               }
                             });
  } else if constexpr (is_optional<T>) {
    value.reset();
    if (!json.is_null()) read_json(json, value.emplace());
  } else if constexpr (JsonArray<T>) {
    value.clear();
    for (std::size_t i = 0, size = json.array_size(); i < size; ++i) {
      typename T::value_type element{};
      read_json(json.element(i), element);
      value.push_back(std::move(element));
    }
  } else if constexpr (JsonMap<T>) {
    value.clear();
    json.for_each_member([&](const std::string& name, const JsonValue& member) { read_json(member, value[name]); });
  } else if constexpr (std::same_as<T, bool>) {
    value = json.as_bool();
  } else if constexpr (std::integral<T>) {
    value = static_cast<T>(json.as_integer(std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  } else if constexpr (std::same_as<T, float>) {
    value = json.as_float();
  } else if constexpr (std::floating_point<T>) {
    value = json.as_double();
  } else if constexpr (std::same_as<T, std::string>) {
    value = json.as_string();
  } else {
    convert_json(json, value);
  }
}

template <class T>
void write_json(const T& value, std::string& out) {
  // A comma goes before each item but the first, which follows its bracket. No value ends with an opening one.
  [[maybe_unused]] const auto start_item = [&out] {
    if (out.back() != '{' && out.back() != '[') out += ',';
  };
  if constexpr (JsonStruct<T>) {
    out += '{';
    weir_detail_json_members(std::type_identity<T>(), [&](const char* name, auto member) {
      start_item();
      out.append("\"").append(name).append("\":");
      write_json(value.*member, out);
    });
    out += '}';
  } else if constexpr (is_optional<T>) {
    if (value) return write_json(*value, out);
    out += "null";
  } else if constexpr (JsonArray<T>) {
    out += '[';
    for (const typename T::value_type& element : value) {
      start_item();
      write_json(element, out);
    }
    out += ']';
  } else if constexpr (JsonMap<T>) {
    out += '{';
    for (const auto& [key, element] : value) {
      start_item();
      append_json_string(key, out);
      out += ':';
      write_json(element, out);
    }
    out += '}';
  } else if constexpr (std::same_as<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::integral<T>) {
    out += std::to_string(+value);
  } else if constexpr (std::floating_point<T>) {
    append_json_real(static_cast<double>(value), out);
  } else if constexpr (std::same_as<T, std::string>) {
    append_json_string(value, out);
  } else {
    try {
      out += nlohmann::json(value).dump();
    } catch (const nlohmann::json::exception& error) {
      fail_to_write_json(error.what());
    }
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
    const std::size_t start = out.size();
    detail::write_json(value, out);
    detail::check_written_json(std::string_view(out).substr(start));
  }

  static Result<void> deserialize(std::string_view bytes, T& value) {
    return detail::JsonValue::parse(bytes, [&](const detail::JsonValue& json) { detail::read_json(json, value); });
  }
};

template <detail::JsonStruct T>
struct Serde<T> : JsonSerde<T> {};

}  // namespace weir::streams
