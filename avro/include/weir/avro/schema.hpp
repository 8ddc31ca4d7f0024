#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

namespace weir::avro {

namespace detail {
struct Node;
struct Access;
}  // namespace detail

enum class Type : std::uint8_t {
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  bytes,
  string,
  record,
  enumeration,
  array,
  map,
  union_of,
  fixed,
};

enum class LogicalType : std::uint8_t {
  none,
  decimal,
  uuid,
  date,
  time_millis,
  time_micros,
  timestamp_millis,
  timestamp_micros,
  timestamp_nanos,
  local_timestamp_millis,
  local_timestamp_micros,
  local_timestamp_nanos,
  duration,
};

/// As a schema spells them, such as "long" and "timestamp-millis".
std::string_view to_string(Type type);
std::string_view to_string(LogicalType type);

struct Field;
struct ParseOptions;

/// The text of a schema, and what errors call it.
struct SchemaSource {
  std::string name{};
  std::string text{};
};

/// A schema of Avro 1.12. It is immutable, thread-safe and cheap to copy. The views that it returns live as long as
/// any copy of it. What does not apply to its type is empty or zero.
class Schema {
 public:
  static constexpr std::size_t longest_text = std::size_t{4} << 20;

  /// The schema "null".
  Schema() = default;

  /// Fails with `invalid_argument`, and names the place.
  static Result<Schema> parse(std::string_view text);
  static Result<Schema> parse(std::string_view text, const ParseOptions& options);
  /// Parses texts that may use each other's named types, in any order. Several may define a type, if they agree.
  static Result<std::vector<Schema>> parse_all(std::span<const SchemaSource> sources, const ParseOptions& options);

  Type type() const;
  /// `none` also for one that is unknown or invalid, which the specification says to ignore.
  LogicalType logical_type() const;

  /// Such as "com.acme.Order". For a type without a name it is that of its kind, such as "string" or "array".
  std::string_view full_name() const;
  std::string_view name() const;
  std::string_view name_space() const;
  std::string_view doc() const;
  /// Full names.
  std::span<const std::string> aliases() const;
  /// The JSON text of an attribute such as "connect.name".
  std::optional<std::string_view> property(std::string_view key) const;

  std::vector<Field> fields() const;
  std::optional<Field> field(std::string_view field_name) const;
  std::span<const std::string> symbols() const;
  std::optional<std::string_view> default_symbol() const;
  /// Of an array or a map.
  Schema element() const;
  std::vector<Schema> branches() const;
  std::size_t fixed_size() const;
  int precision() const;
  int scale() const;

  /// The records, enums and fixed types that this schema is or contains, each once.
  std::vector<Schema> named_types() const;

  /// Compact JSON with docs and properties, as Java's `Schema.toString()` writes it. The named types of `references`
  /// appear by name only, as a registry stores a schema that has references.
  std::string to_json(std::span<const Schema> references = {}) const;

  /// The same for copies and for the same part of one parse, while they live. It makes a cheap key for a cache.
  const void* identity() const;

  /// Compares the JSON.
  friend bool operator==(const Schema& left, const Schema& right) {
    return left.identity() == right.identity() || left.to_json() == right.to_json();
  }

 private:
  friend detail::Access;

  std::shared_ptr<const detail::Node> node_;
};

/// Its views live as long as its `schema`.
struct Field {
  std::string_view name{};
  Schema schema{};
  std::string_view doc{};
  std::span<const std::string> aliases{};
  /// In Avro's binary encoding of `schema`.
  std::optional<std::string_view> default_bytes{};
};

struct ParseOptions {
  /// Schemas whose named types the text may use.
  std::vector<Schema> references{};
  /// Off, it accepts what older tools have put into registries: names with any characters, and defaults that do not
  /// fit their field, which then count as absent.
  bool strict = true;
};

}  // namespace weir::avro
