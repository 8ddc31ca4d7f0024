#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include <weir/avro/codec.hpp>

#include "avro/src/codec/wire.hpp"
#include "avro/src/schema/node.hpp"

namespace weir::avro::detail {

enum class Op : std::uint8_t {
  // The encoding and the member have the same type.
  null,
  boolean,
  int32,
  int64,
  float32,
  float64,
  string,
  // These convert or check.
  integer,
  real,
  /// Bytes, a string or a fixed, from or to any member that holds one.
  blob,
  symbol,
  /// Runs `count` steps, one for each field.
  record,
  array,
  map,
  /// The source is a union: runs one of `count` steps.
  branch,
  /// The target is a union or the member a box: goes on with `next`. A writer first writes the index `count`.
  select,
  /// A writer follows a box.
  unbox,
  /// The member is a `Value`. A reader gives it the type `to`, and goes on with `next`.
  value,
  skip,
  /// A field that the source lacks. `text` is its default, which a reader reads with `next`.
  constant,
  /// The schemas do not resolve here, and `text` says why.
  refuse,
};

struct SymbolPair {
  /// The value of the enumerator, or for a `Value` the position of the symbol.
  std::int64_t member = 0;
  /// The index in the encoding.
  std::int64_t wire = 0;
  bool is_known = false;
};

/// Moves one value from the schema `from` to the schema `to`. When reading, `from` is encoded and `to` is in memory as
/// a `type`. When writing, it is the other way round.
struct Step {
  Op op = Op::null;
  /// Of a field's member in its record.
  std::size_t offset = 0;
  const Step* next = nullptr;
  std::size_t count = 0;
  void* (*select)(void* choice) = nullptr;
  /// The memory that `select` may allocate.
  std::size_t memory = 0;
  const BoundType* type = nullptr;
  const Node* from = nullptr;
  const Node* to = nullptr;
  /// `count` of them: for a reader by `wire`, and for a writer sorted by `member`.
  const SymbolPair* symbols = nullptr;
  /// Empty unless the step is a field.
  std::string_view field{};
  const std::string* text = nullptr;
};

/// Two schemas, resolved against each other and against a C++ type. The deques own what the steps point to.
struct Plan {
  Step root{};
  Limits limits{};
  Schema from{};
  Schema to{};
  std::deque<std::vector<Step>> steps{};
  std::deque<std::vector<SymbolPair>> symbols{};
  std::deque<std::string> texts{};
};

/// Reads an integer or an enum of any size. A `std::uint64_t` that no long can hold comes out negative.
inline std::int64_t load_integer(const void* member, const BoundType& type) {
  const bool is_signed = type.min < 0;
  switch (type.size) {
    case 1:
      return is_signed ? std::int64_t{load<std::int8_t>(member)} : load<std::uint8_t>(member);
    case 2:
      return is_signed ? std::int64_t{load<std::int16_t>(member)} : load<std::uint16_t>(member);
    case 4:
      return is_signed ? std::int64_t{load<std::int32_t>(member)} : load<std::uint32_t>(member);
    default:
      return load<std::int64_t>(member);
  }
}

inline void store_integer(void* member, const BoundType& type, std::int64_t value) {
  switch (type.size) {
    case 1:
      return store(member, static_cast<std::uint8_t>(value));
    case 2:
      return store(member, static_cast<std::uint16_t>(value));
    case 4:
      return store(member, static_cast<std::uint32_t>(value));
    default:
      return store(member, value);
  }
}

}  // namespace weir::avro::detail
