#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <weir/avro/codec.hpp>
#include <weir/avro/schema.hpp>
#include <weir/avro/types.hpp>

namespace weir::avro {

namespace detail {

template <>
struct Binding<Value> : PlainBinding<Shape::value> {};

/// What a `Value` converts through its encoding.
template <class T>
concept Structured = !std::is_arithmetic_v<T> && !std::same_as<T, std::string> && !std::same_as<T, Value> && Bound<T>;

}  // namespace detail

/// A value of any schema, like Java's `GenericRecord`:
///
///     avro::Value order(schema);
///     order["id"] = 7;
///     order["address"]["city"] = "Oslo";
///     const auto id = order["id"].as<std::int64_t>();
///
/// A union is the value of its branch. A field takes any value, and is checked against its schema when it is written.
/// Asking a value for what it is not throws `Exception`. Copies are deep. Like a standard container, one may be read by
/// several threads, or changed by one.
class Value {
 public:
  using Map = std::map<std::string, Value>;

  /// Null.
  Value() = default;
  Value(std::nullptr_t) {}
  Value(std::nullopt_t) {}
  /// A record whose fields have their defaults, and are otherwise null; or the zero or empty value of another type.
  explicit Value(const Schema& schema);

  template <std::same_as<bool> T>
  Value(T value) : Value(Type::boolean, Data(value)) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Value(T value) : Value(std::numeric_limits<T>::digits < 32 ? Type::int32 : Type::int64, Data(to_long(value))) {}
  Value(float value) : Value(Type::float32, Data(static_cast<double>(value))) {}
  Value(double value) : Value(Type::float64, Data(value)) {}
  /// A string also serves for an enum's symbol.
  Value(std::string text) : Value(Type::string, Data(std::move(text))) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  /// From anything else that has a schema, such as `Bytes`, a timestamp, a vector or a bound struct.
  template <detail::Structured T>
  Value(const T& value) {
    // Never destroyed, since threads may outlive `main`.
    static const auto& reader = *new Reader<Value>(Reader<Value>::create(schema_of<T>()).value());
    reader.read(encode(value).value(), *this).value();
  }

  Value(const Value&) = default;
  Value(Value&&) noexcept = default;
  /// By value, so that `other` may be a part of this one.
  Value& operator=(Value other) noexcept {
    std::swap(schema_, other.schema_);
    data_.swap(other.data_);
    return *this;
  }

  /// What it was read as or made with. A null may have the schema of the field or union that it stands in.
  const Schema& schema() const { return schema_; }
  /// Never `union_of`.
  Type type() const { return is_null() ? Type::null : schema_.type(); }
  bool is_null() const { return data_.index() == 0; }

  /// Converts to any type that has a schema, by the rules of resolution, or views a string, symbol, bytes or fixed as a
  /// `std::string_view`. Ask for a `std::optional` if it may be null.
  template <class T>
  T as() const {
    if constexpr (std::same_as<T, std::string_view> || std::same_as<T, std::string>) {
      return T(text());
    } else {
      if constexpr (std::same_as<T, bool> || std::same_as<T, std::int64_t> || std::same_as<T, double>) {
        if (const T* held = std::get_if<T>(&data_)) return *held;
      }
      return decode<T>(project(schema_of<T>())).value();
    }
  }

  /// A record's field or a map's entry. The second form adds a missing entry, and turns a null field into the record or
  /// map that its schema asks for.
  const Value& operator[](std::string_view name) const;
  Value& operator[](std::string_view name);
  /// Null if there is no such field or entry.
  const Value* find(std::string_view name) const;

  /// A record's fields, in the order of its schema.
  std::span<const Value> fields() const;
  /// Of an array. The second form turns a null field into an empty array.
  const std::vector<Value>& items() const;
  std::vector<Value>& items();
  /// Of a map. The second form turns a null field into an empty map.
  const Map& entries() const;
  Map& entries();

  /// Compares contents, field names and logical types. An int equals the same long, and a symbol its string.
  bool operator==(const Value& other) const;

 private:
  friend detail::Access;
  using Data = std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<Value>, Map>;

  Value(Type primitive, Data data);

  template <class T>
  static std::int64_t to_long(T value) {
    if constexpr (std::numeric_limits<T>::digits > 63) {
      if (value > T{INT64_MAX}) throw Exception(Error(ErrorCode::invalid_argument, "the number does not fit a long"));
    }
    return static_cast<std::int64_t>(value);
  }

  std::string_view text() const;
  /// Its bytes in `target`, without the fields that `target` lacks.
  std::string project(const Schema& target) const;
  void start_if_null(Type wanted);

  Schema schema_;
  Data data_;
};

}  // namespace weir::avro
