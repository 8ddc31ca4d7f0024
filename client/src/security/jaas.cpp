#include "client/src/security/jaas.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "client/src/config/text.hpp"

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

Result<void> check_module(std::string_view name) {
  if (name.ends_with("Krb5LoginModule")) return malformed("Kerberos is not supported; use SCRAM or OAUTHBEARER");
  if (name.ends_with(".PlainLoginModule") || name.ends_with(".ScramLoginModule") ||
      name.ends_with(".OAuthBearerLoginModule")) {
    return {};
  }
  return malformed("Weir cannot run another login module; supply it as ClientConfig::sasl.custom_mechanism");
}

Result<void> apply_option(std::string_view name, const std::string& value, SaslConfig& config) {
  if (name == "username") {
    config.username = value;
  } else if (name == "password") {
    config.password = value;
  } else if (name == "unsecuredLoginStringClaim_sub") {
    config.unsecured_principal = value;
  } else if (name == "tokenauth") {
    if (same_word(value, "true")) return malformed("delegation tokens are not supported; use a SCRAM user");
  } else if (name != "serviceName" && !name.starts_with("user_")) {
    // Those two come with a login that was copied from a broker's file, and mean nothing to a client.
    return malformed(
        "only the options username, password and unsecuredLoginStringClaim_sub are supported; OAuth tokens come from "
        "ClientConfig::sasl.token_callback");
  }
  return {};
}

}  // namespace

Result<void> read_jaas(std::string_view text, SaslConfig& config) {
  auto read = tokenize(text);
  if (!read) return read.error();
  std::vector<Token>& tokens = *read;
  if (tokens.empty()) return {};
  if (auto known = check_module(tokens[0].text); !known) return known;

  const auto is_flag = [&](std::string_view flag) { return tokens.size() > 1 && same_word(tokens[1].text, flag); };
  if (!is_flag("required") && !is_flag("requisite") && !is_flag("sufficient") && !is_flag("optional")) {
    return malformed("\"required\" is missing after the module");
  }
  // Without it, the rest of the login may be on a line that the properties file did not continue.
  if (tokens.back().sign != ';')
    return malformed("the final semicolon is missing, or a backslash to continue the line");
  tokens.pop_back();
  if (std::ranges::count(tokens, ';', &Token::sign) > 0) return malformed("it goes on after a semicolon");

  for (std::size_t i = 2; i < tokens.size(); i += 3) {
    if (i + 2 >= tokens.size() || tokens[i].sign != 0 || tokens[i + 1].sign != '=' || tokens[i + 2].sign != 0) {
      return malformed("an option is not name=\"value\"");
    }
    if (auto applied = apply_option(tokens[i].text, tokens[i + 2].text, config); !applied) return applied;
  }
  return {};
}

}  // namespace weir::client
