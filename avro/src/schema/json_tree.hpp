#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

namespace weir::avro::detail {

/// Unlike nlohmann-json's trees, it keeps the order of members in linear time, and the digits of numbers.
struct Json {
  enum class Kind : std::uint8_t { null, boolean, integer, real, string, array, object };

  Kind kind = Kind::null;
  /// Its name, if it is a member of an object.
  std::string key{};
  /// A string's content, or any other scalar as it is spelt.
  std::string text{};
  std::vector<Json> items{};

  const Json* find(std::string_view name) const;
};

/// Allows a byte order mark and comments, as Java does. `memory` bounds the tree. No error quotes the text.
Result<Json> parse_json(std::string_view text, std::size_t memory);

// These write what Java does.

void append_quoted(std::string& out, std::string_view text);
void append_real(std::string& out, double number);
void append_real(std::string& out, float number);
std::string quote(std::string_view text);
std::string to_text(const Json& json);

}  // namespace weir::avro::detail
