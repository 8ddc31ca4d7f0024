#include <algorithm>

#include <fmt/core.h>

#include <weir/streams/detail/json_checks.hpp>

namespace weir::detail {
namespace {

constexpr int deepest = 128;
constexpr std::size_t longest_message = 200;

/// Errors quote the input, which may be long, and need not be text.
std::string printable(std::string_view text) {
  std::string result(text.substr(0, longest_message));
  std::ranges::replace_if(result, [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return text.size() > longest_message ? result + "..." : result;
}

std::string to_string(const JsonPath& path) {
  if (path.parent == nullptr) return "$";
  return to_string(*path.parent) + (path.name ? "." + printable(*path.name) : fmt::format("[{}]", path.index));
}

}  // namespace

void JsonPath::fail(std::string_view what) const {
  throw Exception({ErrorCode::deserialization_failed, fmt::format("the JSON value {} {}", to_string(*this), what)});
}

void JsonPath::fail_type(std::string_view expected, std::string_view found) const {
  fail(fmt::format("must be {}, but has the type {}", expected, found));
}

Result<void> check_json_text(std::string_view text, ErrorCode code) {
  std::ptrdiff_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    // The parser would take it for the end, and ignore the rest.
    if (next == '\0') return Error(code, fmt::format("it is not JSON: byte {} is zero", i));
    if (next == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (next == '\\') ++i;
    } else if (next == ']' || next == '}') {
      --depth;
    } else if ((next == '[' || next == '{') && ++depth > deepest) {
      return Error(code, fmt::format("the JSON is nested more than {} levels deep", deepest));
    }
  }
  return {};
}

Error json_error(ErrorCode code, std::string_view what) {
  if (const auto end = what.find("] "); what.starts_with("[json.") && end != std::string_view::npos) {
    what.remove_prefix(end + 2);
  }
  return {code, printable(what)};
}

}  // namespace weir::detail
