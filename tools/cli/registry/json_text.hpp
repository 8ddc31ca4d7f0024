#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <weir/result.hpp>

// JSON as text. Parsing and printing it again would round its numbers.

namespace weir::cli {

/// Fails unless `text` is one JSON value in UTF-8, and then names the place.
Result<void> check_json(std::string_view text);

/// Without a byte order mark, and without blanks and line ends at either end.
std::string_view trimmed(std::string_view text);

/// Without the white space between its tokens.
std::string compact_json(std::string_view json);

/// Where `delimiter` first occurs outside of strings, arrays and objects, or `npos`.
std::size_t find_outside_json(std::string_view text, std::string_view delimiter);

}  // namespace weir::cli
