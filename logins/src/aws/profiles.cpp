#include "logins/src/aws/profiles.hpp"

#include <algorithm>
#include <optional>
#include <system_error>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "client/src/config/suspect_values.hpp"
#include "client/src/config/text.hpp"
#include "client/src/host/disk.hpp"
#include "client/src/host/host.hpp"

namespace weir::logins::aws {
namespace {

using client::trim;

enum class SharedFile { config, credentials };

/// Nothing for a section that is no profile, such as "sso-session x".
std::optional<std::string> profile_named(std::string_view section, SharedFile kind) {
  constexpr std::string_view word = "profile";
  if (kind == SharedFile::credentials || section == "default") return std::string(section);
  const std::string_view name = section.starts_with(word) ? trim(section.substr(word.size())) : "";
  if (name.empty() || name.size() + word.size() == section.size()) return std::nullopt;
  return std::string(name);
}

std::string_view without_comment(std::string_view value) {
  for (const char* start : {" #", "\t#", " ;", "\t;"}) value = value.substr(0, value.find(start));
  return trim(value);
}

/// Returns the number of the first line that it cannot read, or 0.
int parse_profiles(const std::string& text, SharedFile kind, Profiles& profiles) {
  Fields ignored;
  Fields* section = nullptr;
  // Lines that are indented further than a key belong to that key, and none that Weir reads has such lines.
  std::size_t key_indent = std::string::npos;
  int number = 0;
  for (const absl::string_view whole : absl::StrSplit(text, '\n')) {
    ++number;
    const std::string_view line = trim({whole.data(), whole.size()});
    const std::size_t indent = whole.find_first_not_of(" \t");
    if (line.empty() || line.front() == '#' || line.front() == ';') continue;
    if (line.front() == '[') {
      const std::size_t end = line.find(']');
      if (end == std::string_view::npos) return number;
      const auto name = profile_named(trim(line.substr(1, end - 1)), kind);
      section = name ? &profiles[*name] : &ignored;
      key_indent = std::string::npos;
    } else if (indent <= key_indent) {
      const std::size_t sign = line.find('=');
      if (section == nullptr || sign == std::string_view::npos) return number;
      (*section)[absl::AsciiStrToLower(std::string(trim(line.substr(0, sign))))] =
          without_comment(line.substr(sign + 1));
      key_indent = indent;
    }
  }
  return 0;
}

const char* variable_for(SharedFile kind) {
  return kind == SharedFile::config ? "AWS_CONFIG_FILE" : "AWS_SHARED_CREDENTIALS_FILE";
}

/// It starts with "~/" only if there is no home.
std::string path_of(const Variables& variables, SharedFile kind) {
  std::string path = variables(variable_for(kind));
  if (path.empty()) path = kind == SharedFile::config ? "~/.aws/config" : "~/.aws/credentials";
  if (path.starts_with("~/") && !variables("HOME").empty()) path.replace(0, 1, variables("HOME"));
  return path;
}

Result<void> load_file(const Variables& variables, SharedFile kind, Profiles& profiles) {
  const std::string path = path_of(variables, kind);
  if (path.starts_with("~/")) return {};
  const bool is_named = !variables(variable_for(kind)).empty();
  // A service often runs with a home that it may not enter.
  const std::error_code hidden = client::host().disk().status(path).error;
  if (hidden && (!is_named || hidden == std::errc::no_such_file_or_directory)) return {};

  const Result<std::string> text = read_text_file("AWS's shared file", path);
  if (!text) return text.error();
  const int bad_line = parse_profiles(*text, kind, profiles);
  if (bad_line == 0) return {};
  return Error(ErrorCode::invalid_config,
               fmt::format("{}:{}: it is neither [a section] nor name = value within one", path, bad_line));
}

}  // namespace

Result<Profiles> load_profiles(const Variables& variables) {
  Profiles profiles;
  for (const SharedFile kind : {SharedFile::config, SharedFile::credentials}) {
    if (auto loaded = load_file(variables, kind, profiles); !loaded) return loaded.error();
  }
  return profiles;
}

std::string where_profiles_are(const Variables& variables) {
  return fmt::format("a profile starts with [profile NAME] in {}, and with [NAME] in {}",
                     client::quote_path(path_of(variables, SharedFile::config)),
                     client::quote_path(path_of(variables, SharedFile::credentials)));
}

std::string remark_on_missing_file(const Variables& variables) {
  for (const SharedFile kind : {SharedFile::credentials, SharedFile::config}) {
    const std::string path = path_of(variables, kind);
    if (variables(variable_for(kind)).empty() || !client::host().disk().status(path).error) continue;
    return fmt::format("{} is {}, which does not exist", variable_for(kind), client::quote_path(path));
  }
  return {};
}

}  // namespace weir::logins::aws
