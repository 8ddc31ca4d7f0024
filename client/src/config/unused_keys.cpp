#include "client/src/config/unused_keys.hpp"

#include <algorithm>
#include <string>

#include <absl/strings/ascii.h>

#include "client/src/config/known_keys.hpp"
#include "client/src/config/text.hpp"

namespace weir::client {
namespace {

constexpr std::string_view spring_prefix = "spring.kafka.";
// A file with more is not meant for Kafka, and each suggestion takes a search.
constexpr std::size_t most_unknown_keys = 100;

/// A line of a password or private key that has lost its backslash reads as a key, and must not be repeated.
bool looks_like_a_setting(std::string_view key, std::string_view value) {
  const bool dotted = key.find('.') != std::string_view::npos;
  return !value.empty() && std::ranges::all_of(key, [&](char c) {
    return absl::ascii_islower(c) || c == '.' || c == '_' || c == '-' || (dotted && absl::ascii_isalnum(c));
  });
}

void warn_of_unknown(std::string_view origin, std::string_view key, std::string_view value, const Logger& log) {
  if (const auto nearest = nearest_key(key)) {
    log.warn("{}ignoring the unknown key {}; did you mean {}?", origin, quote(key), *nearest);
  } else if (looks_like_a_setting(key, value)) {
    log.warn("{}ignoring the unknown key {}", origin, quote(key));
  } else {
    log.warn("{}ignoring an unknown key, not shown in case it is part of a secret", origin);
  }
}

/// The Kafka key that one of Spring's stands for, where its name tells.
std::string unwrap_spring_key(std::string_view key) {
  const std::string plain = plain_spelling(key.substr(spring_prefix.size()));
  std::string_view name = plain;
  name.remove_prefix(streams_prefix_of(name).size());
  for (const std::string_view part : {"streams.", "properties."}) {
    if (name.starts_with(part)) name.remove_prefix(part.size());
  }
  return std::string(is_listed_key(name) ? name : "the Kafka key that it stands for");
}

bool has_row(const Table& table, std::string_view name) {
  return std::ranges::any_of(
      table.keys, [name](const Key& key) { return key.name == name || std::ranges::count(key.synonyms, name) > 0; });
}

const IdleKey* find_idle(const Table& table, std::string_view name, std::string_view value) {
  const auto idle = std::ranges::find_if(table.idle_keys, [&](const IdleKey& key) {
    return key.name.ends_with('.') ? name.starts_with(key.name) && !has_row(table, name) : name == key.name;
  });
  if (idle == table.idle_keys.end()) return nullptr;
  const auto is_given = [value](std::string_view quiet) { return same_word(quiet, value); };
  return std::ranges::any_of(idle->quiet_values, is_given) ? nullptr : &*idle;
}

}  // namespace

void warn_of_unused_keys(const Properties& properties, const Table& table,
                         const std::vector<std::string_view>& inner_prefixes, const Logger& log) {
  const bool serves_streams = properties.find("application.id") != nullptr;
  std::size_t unknown = 0;
  for (const Properties::Entry& entry : properties.entries()) {
    const std::string_view key = trim(entry.key);
    const std::string_view value = trim(entry.value);
    const std::string origin = entry.origin.empty() ? "" : entry.origin + ": ";
    const std::string_view prefix = streams_prefix_of(key);
    const std::string_view name = key.substr(prefix.size());
    if (!is_known_key(key)) {
      if (++unknown <= most_unknown_keys) warn_of_unknown(origin, key, value, log);
    } else if (value.empty()) {
      continue;
    } else if (key.starts_with(spring_prefix)) {
      log.warn("{}ignoring {}: Weir does not read Spring's keys; set {}", origin, quote(key), unwrap_spring_key(key));
    } else if (!prefix.empty() && std::ranges::count(inner_prefixes, prefix) == 0) {
      if (has_row(table, name) && (!serves_streams || is_security_key(name))) {
        log.warn("{}ignoring {}: only Streams reads that prefix; set {}", origin, quote(key), name);
      }
    } else if (const IdleKey* idle = find_idle(table, name, value)) {
      log.warn("{}ignoring {}: {}", origin, quote(key), idle->instead);
    }
  }
  if (unknown > most_unknown_keys) log.warn("ignoring {} more unknown keys", unknown - most_unknown_keys);
}

}  // namespace weir::client
