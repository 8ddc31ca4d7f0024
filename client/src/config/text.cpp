#include "client/src/config/text.hpp"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

namespace weir::client {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::string_view key_separators = "=: \t\f\r\n";

bool starts_with_port(std::string_view text) {
  constexpr std::size_t max_digits = 5;
  const std::string_view port = text.substr(0, text.find_first_of(", "));
  return !port.empty() && port.size() <= max_digits && std::ranges::all_of(port, absl::ascii_isdigit);
}

/// The first place where a key may end and its value begin: at "=", or at any separator once there has been a dot.
std::size_t find_end_of_key(std::string_view text) {
  std::size_t end = text.find_first_of(key_separators, text.find('.'));
  while (end != npos && text[end] == ':' && starts_with_port(text.substr(end + 1))) {
    end = text.find_first_of(key_separators, end + 1);
  }
  return std::min(end, text.find('='));
}

}  // namespace

std::string_view trim(std::string_view text) {
  // The last three are a no-break space, a zero-width space and a byte order mark.
  constexpr std::array<std::string_view, 8> blanks{" ", "\t", "\r", "\n", "\f", "\u00A0", "\u200B", "\uFEFF"};
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    for (const std::string_view blank : blanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

bool same_word(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, [](char x, char y) { return absl::ascii_tolower(x) == absl::ascii_tolower(y); });
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(", \t\r\n"), text.size());
    if (const std::string_view item = trim(text.substr(0, end)); !item.empty()) items.emplace_back(item);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return items;
}

bool has_secret_setting(std::string_view value) {
  constexpr std::array<std::string_view, 9> key_endings{
      ".password",        ".passphrase", "private.key.pem",  "bearer.auth.token",   "client.secret",
      "sasl.jaas.config", "ssl.key.pem", "ssl.keystore.key", "basic.auth.user.info"};
  for (std::size_t end = value.find_first_of(key_separators); end != npos;
       end = value.find_first_of(key_separators, end + 1)) {
    const std::string_view before = value.substr(0, end);
    if (std::ranges::any_of(key_endings, [&](std::string_view ending) { return before.ends_with(ending); }))
      return true;
  }
  return false;
}

std::string quote(std::string_view value) {
  constexpr std::size_t max_length = 100;
  // A stray backslash joins the next setting, perhaps a password, to a value. A URL has its login before an "@".
  const std::size_t at = value.rfind('@');
  const std::size_t begin = at == npos ? 0 : at;
  const std::size_t end = std::min({find_end_of_key(value), begin + max_length, value.size()});

  std::string quoted = begin > 0 ? "\"..." : "\"";
  for (std::size_t i = begin; i < end; ++i) {
    const auto byte = static_cast<unsigned char>(value[i]);
    quoted += absl::ascii_iscntrl(byte) ? fmt::format("\\x{:02x}", byte) : std::string(1, value[i]);
  }
  return quoted + (begin <= end && end < value.size() ? "...\"" : "\"");
}

}  // namespace weir::client
