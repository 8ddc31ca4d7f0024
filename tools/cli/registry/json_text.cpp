#include "tools/cli/registry/json_text.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace weir::cli {
namespace {

constexpr std::string_view utf8_mark = "\uFEFF";

/// The length of the string that `text` starts with, or else 1.
std::size_t string_or_character(std::string_view text) {
  if (!text.starts_with('"')) return 1;
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

/// Of the byte at which the parser gives up. It builds nothing.
std::size_t place_of_error(std::string_view text) {
  struct Finder final : nlohmann::json::json_sax_t {
    bool null() override { return true; }
    bool boolean(bool) override { return true; }
    bool number_integer(number_integer_t) override { return true; }
    bool number_unsigned(number_unsigned_t) override { return true; }
    bool number_float(number_float_t, const string_t&) override { return true; }
    bool string(string_t&) override { return true; }
    bool binary(binary_t&) override { return true; }
    bool start_object(std::size_t) override { return true; }
    bool key(string_t&) override { return true; }
    bool end_object() override { return true; }
    bool start_array(std::size_t) override { return true; }
    bool end_array() override { return true; }
    bool parse_error(std::size_t read, const std::string&, const nlohmann::json::exception&) override {
      place = read - 1;
      return false;
    }

    std::size_t place = 0;
  } finder;
  nlohmann::json::sax_parse(text, &finder);
  return finder.place;
}

}  // namespace

Result<void> check_json(std::string_view text) {
  // The parser would pass over the mark, and stop at a NUL.
  std::size_t place = text.starts_with(utf8_mark) ? 0 : text.find('\0');
  if (place == std::string_view::npos) {
    if (nlohmann::json::accept(text)) return {};
    place = place_of_error(text);
  }
  const std::string detail = place < text.size() ? fmt::format("see byte {}", place + 1) : "it ends too soon";
  return Error(ErrorCode::deserialization_failed, "it is not one JSON value in UTF-8: " + detail);
}

std::string_view trimmed(std::string_view text) {
  if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  const auto rest = absl::StripAsciiWhitespace({text.data(), text.size()});
  return {rest.data(), rest.size()};
}

std::string compact_json(std::string_view json) {
  std::string compact;
  while (!json.empty()) {
    const std::string_view token = json.substr(0, string_or_character(json));
    if (!absl::ascii_isspace(token.front())) compact += token;
    json.remove_prefix(token.size());
  }
  return compact;
}

std::size_t find_outside_json(std::string_view text, std::string_view delimiter) {
  std::ptrdiff_t depth = 0;
  for (std::size_t at = 0; at < text.size(); at += string_or_character(text.substr(at))) {
    if (depth <= 0 && text.substr(at).starts_with(delimiter)) return at;
    if (text[at] == '{' || text[at] == '[') ++depth;
    if (text[at] == '}' || text[at] == ']') --depth;
  }
  return std::string_view::npos;
}

}  // namespace weir::cli
