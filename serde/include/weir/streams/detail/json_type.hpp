#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

// A program describes its types with these, and the library reads and writes them. So no parser is compiled into the
// program, and no type of a JSON library crosses between the two, whose versions may differ.

namespace weir::detail {

struct JsonType;

inline constexpr std::size_t json_block = 16;

struct JsonMember {
  std::string_view name;
  const JsonType* type = nullptr;
  std::ptrdiff_t offset = 0;
  /// Only for a member of a virtual base, which has no fixed offset.
  void* (*locate)(void* object) = nullptr;

  /// In a mask of members.
  std::uint64_t bit = 0;
  /// What is written before the value, such as `,"name":`. Padding follows it, up to a multiple of `json_block`.
  std::string label{};
  std::size_t label_size = 0;
  /// The name and its closing quote as two words, and the bits of them that count. A longer name matches nothing.
  std::array<std::uint64_t, 2> name_words{1, 1};
  std::array<std::uint64_t, 2> name_mask{};

  void* in(void* object) const { return locate ? locate(object) : static_cast<std::byte*>(object) + offset; }
};

/// A struct with `WEIR_JSON_SERDE`. A set of its members is a mask, whose lowest bit is the first member.
struct JsonObject {
  std::vector<JsonMember> members;
  std::uint64_t all = 0;
  std::uint64_t required = 0;

  void add(JsonMember member, bool is_required);
};

enum class JsonKind : std::uint8_t {
  boolean,
  integer,
  real,
  string,
  optional,
  array,
  /// `std::vector<bool>`, whose elements have no address.
  bits,
  map,
  object,
  /// Left to nlohmann-json.
  converted,
};

using JsonEntryVisitor = std::function<void(const std::string& key, const void* element)>;

/// Each kind sets only the members that it needs.
struct JsonType {
  JsonKind kind{};
  std::size_t size = 0;

  // An integer.
  std::int64_t min = 0;
  std::uint64_t max = 0;

  // An optional, an array or a map. `element` is a function, since a type may contain itself.
  const JsonType& (*element)() = nullptr;
  void (*clear)(void* container) = nullptr;
  /// Returns the element to read into. Only a map has a use for the key.
  void* (*add)(void* container, std::string_view key) = nullptr;
  /// Of an optional or an array.
  std::span<const std::byte> (*elements)(const void* container) = nullptr;
  void (*for_each_entry)(const void* map, const JsonEntryVisitor& visit) = nullptr;

  // An object. Its first instance shows where the members are.
  const JsonObject& (*object)(const void* instance) = nullptr;
  void (*reset_members)(void* object, std::uint64_t missing) = nullptr;

  // A converted type. These may throw anything.
  /// `text` is valid JSON, or else the content of a string.
  void (*from_text)(void* value, std::string_view text, bool is_string) = nullptr;
  /// The result may live in `buffer`.
  std::string_view (*to_text)(const void* value, std::string& buffer) = nullptr;
};

inline constexpr std::size_t default_json_limit = std::size_t{32} << 20;

Result<void> read_json(std::string_view text, const JsonType& type, void* value, std::size_t limit);
/// Throws an `Exception` for what could not be read back, and then leaves `out` as it was.
void write_json(const JsonType& type, const void* value, std::string& out, std::size_t limit);

// For a struct in a tree of nlohmann-json. They throw an `Exception` whose cause is known to quote no content.

void read_inner_json(std::string_view text, const JsonType& type, void* value);
std::string write_inner_json(const JsonType& type, const void* value);

/// For `from_text` and `to_text`. `problem` follows the value's path in the error, and must quote no content.
[[noreturn]] void refuse_json(std::string problem);
[[noreturn]] void refuse_json_integer(std::int64_t min, std::uint64_t max);

}  // namespace weir::detail
