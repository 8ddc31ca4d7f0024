#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/avro/schema.hpp>

// How a C++ type is described to the library, which is compiled once for all types.

namespace weir::avro::detail {

enum class Shape : std::uint8_t {
  null,
  boolean,
  /// Also a date or a time.
  integer,
  real,
  string,
  bytes,
  /// Also a duration.
  fixed,
  uuid,
  decimal,
  enumeration,
  array,
  map,
  /// An optional or a variant.
  choice,
  box,
  record,
  /// A generic `Value`.
  value,
};

struct BoundType;
/// A function, since a type may contain itself.
using BoundTypeOf = const BoundType& (*)();

struct BoundMember {
  std::string_view name{};
  const BoundType* type = nullptr;
  std::size_t offset = 0;
};

struct BoundSymbol {
  std::string_view name{};
  std::int64_t value = 0;
};

/// What a macro says of a struct or an enum. It has a `name` or an exact `schema`.
struct Listing {
  std::string_view name{};
  std::string_view schema{};
  std::vector<BoundMember> members{};
  /// The struct whose members are the defaults, if it has any.
  const void* defaults = nullptr;
  std::vector<BoundSymbol> symbols{};
  std::string_view default_symbol{};
};

struct Alternative {
  BoundTypeOf type = nullptr;
  /// Makes this the active one, unless it is, and returns its address.
  void* (*select)(void* choice) = nullptr;
};

struct Active {
  std::size_t index = 0;
  const void* value = nullptr;
};

struct Elements {
  const void* first = nullptr;
  std::size_t count = 0;
};

class EntrySource {
 public:
  /// Nothing after the last entry.
  virtual std::optional<std::string_view> next_key() = 0;
  virtual void read_element(void* element) = 0;

 protected:
  ~EntrySource() = default;
};

class EntrySink {
 public:
  virtual void write_entry(const std::string& key, const void* element) = 0;

 protected:
  ~EntrySink() = default;
};

/// Each shape sets only the members that it needs.
struct BoundType {
  Shape shape{};
  std::size_t size = 0;
  LogicalType logical = LogicalType::none;

  // An integer or an enum.
  std::int64_t min = 0;
  std::int64_t max = 0;

  // A decimal.
  int precision = 0;
  int scale = 0;
  std::size_t fixed_size = 0;

  // An array, a map or a box.
  BoundTypeOf element = nullptr;
  /// Of an array or bytes. Returns the first element.
  void* (*resize)(void* array, std::size_t count) = nullptr;
  /// Of an array, bytes, a box or a map, which has only a count.
  Elements (*elements)(const void* container) = nullptr;
  /// Only for `std::vector<bool>`, whose elements have no address.
  void (*set_bit)(void* array, std::size_t index, bool bit) = nullptr;
  bool (*get_bit)(const void* array, std::size_t index) = nullptr;
  void (*read_entries)(void* map, EntrySource& source) = nullptr;
  void (*write_entries)(const void* map, EntrySink& sink) = nullptr;
  void* (*open)(void* box) = nullptr;

  // A choice.
  std::span<const Alternative> alternatives{};
  Active (*active)(const void* choice) = nullptr;

  // A record or an enum.
  const Listing& (*listing)() = nullptr;
};

Result<Schema> derive_schema(const BoundType& type);

}  // namespace weir::avro::detail
