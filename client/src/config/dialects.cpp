#include "client/src/config/dialects.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "client/src/config/known_keys.hpp"
#include "client/src/config/suspect_values.hpp"
#include "client/src/config/text.hpp"

namespace weir::client {
namespace {

/// What the backslashes in a value come to, from the least to the most serious.
enum class Escapes {
  /// Both read them alike, or librdkafka's tools cannot read the line at all.
  agreed,
  /// Those that Java itself writes when it stores properties.
  javas,
  /// Java drops the backslash, or makes a control character of it. Hardly anybody means that.
  accidental,
};

/// For a list of name=value, where a comma that no name follows is part of a value, with or without a backslash.
bool starts_with_inner_comma(std::string_view rest) {
  const std::size_t next = rest.find_first_of(",=", 1);
  return rest.starts_with(',') && (next == std::string_view::npos || rest[next] == ',');
}

Escapes judge_escapes(std::string_view written, bool is_list_of_pairs) {
  Escapes worst = Escapes::agreed;
  for (std::size_t at = written.find('\\'); at != std::string_view::npos; at = written.find('\\', at + 2)) {
    const std::string_view rest = written.substr(at + 1);
    // The last backslash of a value continues it with nothing.
    if (trim(rest).empty()) return Escapes::accidental;
    // To librdkafka's tools, this next line is a comment or a setting.
    const std::string_view next_line = rest.substr(1, rest.find('\n', 1) - 1);
    if (rest[0] == '\n' && (next_line.starts_with('#') || next_line.find('=') != std::string_view::npos))
      return Escapes::accidental;
    if (rest[0] == '\n' || rest[0] == ':' || rest[0] == '=' || same_word(rest.substr(0, 5), "u005c")) continue;
    if (is_list_of_pairs && starts_with_inner_comma(rest)) continue;
    if (std::string_view("\\u#!").find(rest[0]) == std::string_view::npos) return Escapes::accidental;
    worst = Escapes::javas;
  }
  return worst;
}

/// The known key that one of the value's continuation lines sets, if any.
std::string_view swallowed_key(std::string_view written) {
  for (std::size_t end = written.find('\n'); end != std::string_view::npos; end = written.find('\n', end + 1)) {
    const std::string_view line = written.substr(end + 1);
    const std::string_view key = line.substr(0, line.find_first_of("=: \t\n"));
    // "debug" is an option of login modules too, and a host may start like a family of keys.
    if (key != "debug" && is_listed_key(key)) return key;
  }
  return {};
}

std::string both_readings(const Properties::Entry& entry, const Key& key) {
  if (key.setting.is_secret) {
    return "Java's syntax reads it as an escape and drops it, while librdkafka's tools keep it";
  }
  const std::string_view first_line = std::string_view(entry.written).substr(0, entry.written.find('\n'));
  return fmt::format("Java's syntax reads the value as {}, and librdkafka's tools as {}",
                     quote_value_of(key.name, entry.value), quote_value_of(key.name, first_line));
}

Result<void> check_value(const Properties::Entry& entry, const Key& key, const Logger& log) {
  const std::string_view name = trim(entry.key);
  const std::string_view value = trim(entry.value);
  // These cannot be written without escapes.
  if (key.name == "sasl.jaas.config" || value.find("-----BEGIN") != std::string_view::npos) return {};

  const Escapes escapes = judge_escapes(entry.written, key.name == "sasl.oauthbearer.extensions");
  if (escapes == Escapes::accidental) {
    return Error(ErrorCode::invalid_config,
                 fmt::format(R"({}: {} has a backslash: {}. Write \\ for a backslash, or remove it)", entry.origin,
                             name, both_readings(entry, key)));
  }
  if (escapes == Escapes::javas) {
    log.warn(R"({}: {} has a backslash: {}. Weir follows Java. To leave no doubt, write \u005c for a backslash, and )"
             "other characters as they are",
             entry.origin, name, both_readings(entry, key));
  }
  if (value.find(" #") != std::string_view::npos || value.find("\t#") != std::string_view::npos) {
    log.warn("{}: the # and what follows are part of {}; a comment needs a line of its own", entry.origin, name);
  } else if (value.size() > 1 && value.front() == value.back() && (value.front() == '"' || value.front() == '\'')) {
    log.warn("{}: the quotes are part of {}", entry.origin, name);
  }
  return {};
}

}  // namespace

Result<void> check_dialect(const Properties& properties, const Table& table, const Logger& log) {
  std::map<std::string_view, const Key*> keys;
  for (const Key& key : table.keys) {
    keys.emplace(key.name, &key);
    for (const std::string_view synonym : key.synonyms) keys.emplace(synonym, &key);
  }
  for (const Properties::Entry& entry : properties.entries()) {
    if (entry.written.empty()) continue;
    if (const std::string_view next = swallowed_key(entry.written); !next.empty()) {
      return Error(ErrorCode::invalid_config,
                   fmt::format(R"({}: a line ends in a backslash: Java's syntax joins {} to this value, while )"
                               R"(librdkafka's tools read two settings. Remove the backslash, or write \\ to keep one)",
                               entry.origin, next));
    }
    const std::string_view name = trim(entry.key);
    const auto key = keys.find(name.substr(streams_prefix_of(name).size()));
    if (key == keys.end()) continue;
    if (auto checked = check_value(entry, *key->second, log); !checked) return checked;
  }
  return {};
}

}  // namespace weir::client
