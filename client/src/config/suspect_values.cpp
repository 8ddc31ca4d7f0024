#include "client/src/config/suspect_values.hpp"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "client/src/config/text.hpp"
#include "client/src/host/disk.hpp"
#include "client/src/host/host.hpp"

namespace weir::client {
namespace {

bool is_on_disk(std::string_view path) { return !host().disk().status(std::string(path)).error; }

bool has_usual_extension(std::string_view path) {
  constexpr std::array<std::string_view, 20> extensions{
      "bcfks",    "cer",    "cert", "crt", "der",    "jceks", "jks", "json", "jwt",        "key",
      "keystore", "keytab", "kt",   "p12", "pkcs12", "token", "pem", "pfx",  "truststore", "txt"};
  const std::size_t dot = path.rfind('.');
  return dot != std::string_view::npos &&
         std::ranges::any_of(extensions, [&](std::string_view it) { return same_word(path.substr(dot + 1), it); });
}

/// Base64 may start with a slash too, but it has capitals.
bool is_anchored_and_plain(std::string_view path) {
  if (!path.starts_with('/') && !path.starts_with("./") && !path.starts_with("../") && !path.starts_with("~/")) {
    return false;
  }
  const auto is_plain = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || std::string_view("/._-~ ").find(c) != std::string::npos;
  };
  const auto last_odd = std::find_if_not(path.rbegin(), path.rend(), is_plain);
  return last_odd == path.rend() || is_on_disk(path.substr(0, path.find('/', path.rend() - last_odd)));
}

}  // namespace

bool is_plainly_a_path(std::string_view path) {
  return path.empty() || has_usual_extension(path) || is_anchored_and_plain(path) || is_on_disk(path);
}

std::string quote_path(std::string_view path) {
  if (is_on_disk(path) || is_anchored_and_plain(path)) return '"' + absl::Utf8SafeCHexEscape(std::string(path)) + '"';
  if (is_plainly_a_path(path)) return quote(path);
  return is_placeholder(path) ? "(a placeholder, which Weir does not expand)"
                              : "(not shown, as it names no file and may be a secret)";
}

std::string quote_value_of(std::string_view key, std::string_view value) {
  const bool names_file = key.ends_with(".location") || key.ends_with(".file") || key.ends_with(".keytab");
  return names_file && !is_plainly_a_path(value) ? quote_path(value) : quote(value);
}

bool is_placeholder(std::string_view value) {
  const auto is_between = [value](std::string_view start, std::string_view end) {
    return value.starts_with(start) && value.ends_with(end);
  };
  return is_between("${", "}") || is_between("$(", ")") || is_between("{{", "}}");
}

}  // namespace weir::client
