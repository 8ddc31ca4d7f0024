#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include <weir/result.hpp>

// The part of the JSON serde that needs no JSON library.

namespace weir::detail {

/// The way from a document's root to the value that is being read. It lives on the stack.
struct JsonPath {
  const JsonPath* parent = nullptr;
  /// Empty for an element of an array.
  std::optional<std::string_view> name{};
  std::size_t index = 0;

  [[noreturn]] void fail(std::string_view what) const;
  [[noreturn]] void fail_type(std::string_view expected, std::string_view found) const;
};

/// Refuses a zero byte, and a depth at which reading or copying the document could overflow the stack.
Result<void> check_json_text(std::string_view text, ErrorCode code);
/// `what` is that of an exception from nlohmann-json.
Error json_error(ErrorCode code, std::string_view what);

}  // namespace weir::detail
