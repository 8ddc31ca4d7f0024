#include "client/src/security/jaas.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>

#include "client/src/config/text.hpp"
#include "client/src/security/login_modules.hpp"

namespace weir::client {
namespace {

Error malformed(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

struct Token {
  /// '=', ';', or 0 for a word or a quoted string.
  char sign = 0;
  std::string text{};
  /// It is in quotes, and a space follows, so it is surely the whole of a value.
  bool is_closed = false;
};

/// Consumes what follows a backslash, as Java's StreamTokenizer reads it.
char take_escape(std::string_view& text) {
  const std::size_t most_digits = text.front() <= '3' ? 3 : 2;
  const std::size_t digits = std::min({text.find_first_not_of("01234567"), text.size(), most_digits});
  const std::string_view escape = text.substr(0, std::max<std::size_t>(digits, 1));
  text.remove_prefix(escape.size());
  if (digits > 0) return static_cast<char>(std::stoi(std::string(escape), nullptr, 8));
  const std::size_t letter = std::string_view("abfnrtv").find(escape.front());
  return letter == std::string_view::npos ? escape.front() : "\a\b\f\n\r\t\v"[letter];
}

Result<std::string> take_quoted(std::string_view& text) {
  const char mark = text.front();
  text.remove_prefix(1);
  std::string value;
  while (!text.empty()) {
    const char next = text.front();
    text.remove_prefix(1);
    if (next == mark) return value;
    value += next == '\\' && !text.empty() ? take_escape(text) : next;
  }
  return malformed("a quote is not closed");
}

std::string take_word(std::string_view& text) {
  constexpr std::string_view ends = " \t\r\n=;\"'";
  std::string word;
  // A no-break space comes with text that was copied from a page.
  for (; !text.empty() && ends.find(text.front()) == ends.npos && !text.starts_with("\u00A0"); text.remove_prefix(1)) {
    word += text.front();
  }
  return word;
}

Result<std::vector<Token>> tokenize(std::string_view text) {
  const auto skip_past = [&](std::string_view end) {
    const std::size_t at = text.find(end, 2);
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + end.size());
  };
  std::vector<Token> tokens;
  while (!(text = trim(text)).empty()) {
    if (text.starts_with("//") || text.starts_with("/*")) {
      skip_past(text[1] == '/' ? "\n" : "*/");
    } else if (text.front() == '#' && !tokens.empty() && (tokens.back().sign == ';' || tokens.back().text == "}")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (text.front() == '"' || text.front() == '\'') {
      auto quoted = take_quoted(text);
      if (!quoted) return quoted.error();
      tokens.push_back({.text = std::move(*quoted), .is_closed = text.find_first_of(" \t\r\n") == 0});
    } else if (text.front() == '=' || text.front() == ';') {
      tokens.push_back({.sign = text.front()});
      text.remove_prefix(1);
    } else if (text.starts_with("\u201C") || text.starts_with("\u2018")) {
      return malformed("it has typographic quotes, where straight ones are needed");
    } else {
      tokens.push_back({.text = take_word(text)});
    }
  }
  return tokens;
}

/// A JAAS file has the login in a section, such as `KafkaClient { ... };`, which gets pasted along with it.
Result<std::vector<Token>> tokenize_login(std::string_view text) {
  const std::size_t brace = text.find('{');
  const auto is_in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
  if (brace == std::string_view::npos || !std::ranges::all_of(trim(text.substr(0, brace)), is_in_name)) {
    return tokenize(text);
  }
  auto tokens = tokenize(text.substr(brace + 1));
  if (!tokens) return tokens;
  if (!tokens->empty() && tokens->back().sign == ';') tokens->pop_back();
  if (tokens->empty() || tokens->back().text != "}") {
    return malformed("the closing brace is missing, or a backslash to continue the line");
  }
  tokens->pop_back();
  if (tokens->empty()) return malformed("its braces are empty");
  return tokens;
}

}  // namespace

Result<void> read_jaas(std::string_view text, SaslConfig& config) {
  auto read = tokenize_login(text);
  if (!read) return read.error();
  std::vector<Token>& tokens = *read;
  if (tokens.empty()) return {};
  const Result<LoginModule> module = login_module_named(tokens[0].text);
  if (!module) return module.error();

  const auto is_flag = [&](std::string_view flag) { return tokens.size() > 1 && same_word(tokens[1].text, flag); };
  if (!is_flag("required") && !is_flag("requisite") && !is_flag("sufficient") && !is_flag("optional")) {
    return malformed("\"required\" is missing after the module");
  }
  const auto end = std::ranges::find(tokens, ';', &Token::sign);
  // Without it, the rest of the login may be on a line that the properties file did not continue.
  if (end == tokens.end()) return malformed("the final semicolon is missing, or a backslash to continue the line");
  if (end + 1 != tokens.end()) return malformed("it goes on after a semicolon");
  tokens.pop_back();

  JaasOptions options;
  for (std::size_t i = 2; i < tokens.size(); i += 3) {
    if (i + 2 >= tokens.size() || tokens[i].sign != 0 || tokens[i + 1].sign != '=' || tokens[i + 2].sign != 0) {
      return malformed("an option is not name=\"value\"");
    }
    options.push_back({std::move(tokens[i].text), std::move(tokens[i + 2].text), tokens[i + 2].is_closed});
  }
  return apply_options(*module, options, config);
}

}  // namespace weir::client
