#include <algorithm>
#include <cstdlib>
#include <utility>

#include <absl/strings/ascii.h>

#include "client/src/config/text.hpp"
#include "schema_registry/src/errors.hpp"
#include "schema_registry/src/protobuf/outline.hpp"

namespace weir::schema_registry {
namespace {

using Words = std::vector<std::string_view>;

[[noreturn]] void refuse_text(const std::string& problem) {
  throw Exception(refusal("it is no .proto file: " + problem));
}

/// "price_by_day" gives "PriceByDayEntry".
std::string entry_name_of(std::string_view field) {
  std::string name;
  bool starts_word = true;
  for (const char next : field) {
    if (next != '_') name += starts_word ? absl::ascii_toupper(next) : next;
    starts_word = next == '_';
  }
  return name + "Entry";
}

std::string last_part_of(std::string_view name) { return std::string(name.substr(name.rfind('.') + 1)); }

/// Cuts the text into statements, which end in ";" or start a block, and looks only at those that it needs. The
/// registry has checked the rest.
class ProtoParser {
 public:
  explicit ProtoParser(std::string_view text) : rest_(client::trim(text)) {}

  void read_block(ProtoOutline& scope, std::size_t depth) {
    if (depth > max_proto_nesting) throw Exception(refusal("its messages are nested more than 100 deep"));
    Words words;
    while (true) {
      const std::string_view token = next_token();
      if (token.empty() || token == "}") {
        if (token.empty() != (depth == 0)) refuse_text("its braces do not match");
        return;
      }
      if (token == "[") {
        skip_to_end_of("[", "]");
      } else if (token == ";") {
        read_statement(std::exchange(words, {}), scope, depth);
      } else if (token == "{") {
        read_inner_block(std::exchange(words, {}), scope, depth);
      } else {
        words.push_back(token);
      }
    }
  }

 private:
  static bool ends_like_field(const Words& words) {
    return words.size() >= 4 && words[0] != "option" && words[words.size() - 2] == "=";
  }

  static void add_field(const Words& words, std::string type, ProtoOutline& scope) {
    const std::int64_t number = std::strtoll(std::string(words.back()).c_str(), nullptr, 0);
    scope.fields[number] = {std::string(words[words.size() - 3]), std::move(type)};
  }

  static void read_statement(const Words& words, ProtoOutline& scope, std::size_t depth) {
    if (depth == 0) {
      if (words.empty() || words[0] != "package") return;
      for (const std::string_view part : std::span(words).subspan(1)) scope.name += part;
    } else if (words.size() == 9 && words[0] == "map" && words[1] == "<") {
      const std::string entry = entry_name_of(words[6]);
      scope.messages.push_back({.name = entry,
                                .fields = {{1, {"key", std::string(words[2])}}, {2, {"value", last_part_of(words[4])}}},
                                .is_implied = true});
      add_field(words, entry, scope);
    } else if (ends_like_field(words)) {
      add_field(words, last_part_of(words[words.size() - 4]), scope);
    }
  }

  void read_inner_block(const Words& words, ProtoOutline& scope, std::size_t depth) {
    const bool is_group = ends_like_field(words) && words[words.size() - 4] == "group";
    if (is_group || (words.size() == 2 && words[0] == "message")) {
      const std::string name(is_group ? words[words.size() - 3] : words[1]);
      if (is_group) add_field(words, name, scope);
      scope.messages.push_back({.name = name});
      read_block(scope.messages.back(), depth + 1);
    } else if (words.size() == 2 && words[0] == "oneof") {
      read_block(scope, depth + 1);
    } else {
      skip_to_end_of("{", "}");
    }
  }

  void skip_to_end_of(std::string_view open, std::string_view close) {
    for (std::size_t depth = 1; depth > 0;) {
      const std::string_view token = next_token();
      if (token.empty()) refuse_text("its brackets do not match");
      if (token == open) ++depth;
      if (token == close) --depth;
    }
  }

  /// A word, a string with its quotes, or one other character. Empty at the end.
  std::string_view next_token() {
    skip_blanks_and_comments();
    if (rest_.empty()) return {};
    const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
    std::size_t size = 1;
    if (is_word(rest_[0])) {
      size = static_cast<std::size_t>(std::ranges::find_if_not(rest_, is_word) - rest_.begin());
    } else if (rest_[0] == '"' || rest_[0] == '\'') {
      while (size < rest_.size() && rest_[size] != rest_[0]) size += rest_[size] == '\\' ? 2 : 1;
      if (++size > rest_.size()) refuse_text("a string has no end");
    }
    const std::string_view token = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return token;
  }

  void skip_blanks_and_comments() {
    while (!rest_.empty()) {
      if (absl::ascii_isspace(rest_[0])) {
        rest_.remove_prefix(1);
      } else if (rest_.starts_with("//")) {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (rest_.starts_with("/*")) {
        const std::size_t end = rest_.find("*/", 2);
        if (end == std::string_view::npos) refuse_text("a comment has no end");
        rest_.remove_prefix(end + 2);
      } else {
        return;
      }
    }
  }

  std::string_view rest_;
};

}  // namespace

Result<ProtoOutline> outline_of_text(std::string_view text) {
  try {
    ProtoOutline file;
    ProtoParser(text).read_block(file, 0);
    return file;
  } catch (const Exception& refused) {
    return refused.error();
  }
}

}  // namespace weir::schema_registry
