#include "client/src/security/jaas.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "client/src/config/text.hpp"
#include "client/src/security/login_modules.hpp"

namespace weir::client {
namespace {

Error malformed(std::string cause) { return {ErrorCode::invalid_config, std::move(cause)}; }

struct Token {
  /// '=', ';', or 0 for a word or a quoted string.
  char sign = 0;
  std::string text{};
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
    } else if (text.front() == '"' || text.front() == '\'') {
      auto quoted = take_quoted(text);
      if (!quoted) return quoted.error();
      tokens.push_back({.text = std::move(*quoted)});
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

}  // namespace

Result<void> read_jaas(std::string_view text, SaslConfig& config) {
  auto read = tokenize(text);
  if (!read) return read.error();
  std::vector<Token>& tokens = *read;
  if (tokens.empty()) return {};
  const Result<LoginModule> module = login_module_named(tokens[0].text);
  if (!module) return module.error();

  const auto is_flag = [&](std::string_view flag) { return tokens.size() > 1 && same_word(tokens[1].text, flag); };
  if (!is_flag("required") && !is_flag("requisite") && !is_flag("sufficient") && !is_flag("optional")) {
    return malformed("\"required\" is missing after the module");
  }
  // Without it, the rest of the login may be on a line that the properties file did not continue.
  if (tokens.back().sign != ';')
    return malformed("the final semicolon is missing, or a backslash to continue the line");
  tokens.pop_back();
  if (std::ranges::count(tokens, ';', &Token::sign) > 0) return malformed("it goes on after a semicolon");

  JaasOptions options;
  for (std::size_t i = 2; i < tokens.size(); i += 3) {
    if (i + 2 >= tokens.size() || tokens[i].sign != 0 || tokens[i + 1].sign != '=' || tokens[i + 2].sign != 0) {
      return malformed("an option is not name=\"value\"");
    }
    options.push_back({std::move(tokens[i].text), std::move(tokens[i + 2].text)});
  }
  return apply_options(*module, options, config);
}

}  // namespace weir::client
