#include "client/src/config/table.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include <fmt/core.h>

#include "client/src/config/suspect_values.hpp"
#include "client/src/config/text.hpp"
#include "protocol/src/invariant.hpp"

namespace weir::client {
namespace {

using Entry = Properties::Entry;
/// By the name of the key that each sets.
using Entries = std::map<std::string_view, const Entry*>;

struct Match {
  /// The higher, the narrower its prefix.
  std::size_t rank = 0;
  const Entry* entry = nullptr;
  const Key* key = nullptr;
};

/// For each key that is set, the entry that counts. They are in the table's order.
std::vector<Match> find_matches(const Table& table, const Properties& properties,
                                std::span<const std::string_view> prefixes) {
  std::map<std::string_view, std::vector<std::size_t>> rows_named;
  for (std::size_t row = 0; row < table.keys.size(); ++row) {
    rows_named[table.keys[row].name].push_back(row);
    for (const std::string_view synonym : table.keys[row].synonyms) rows_named[synonym].push_back(row);
  }
  std::vector<Match> matches(table.keys.size());
  for (const Entry& entry : properties.entries()) {
    const std::string_view written = trim(entry.key);
    for (std::size_t rank = prefixes.size(); const std::string_view prefix : prefixes) {
      --rank;
      const auto rows = written.starts_with(prefix) ? rows_named.find(written.substr(prefix.size())) : rows_named.end();
      if (rows == rows_named.end()) continue;
      for (const std::size_t row : rows->second) {
        if (rank >= matches[row].rank) matches[row] = {rank, &entry, &table.keys[row]};
      }
    }
  }
  std::erase_if(matches, [](const Match& match) { return match.entry == nullptr; });
  return matches;
}

/// `acks is "2"`, in the user's own words if they wrote any.
std::string state(const Key& key, const Entry* entry) {
  const std::string value = entry != nullptr ? std::string(trim(entry->value)) : key.setting.show();
  const std::string shown = key.setting.is_secret ? "set" : quote_value_of(key.name, value);
  return fmt::format("{} is {}", entry != nullptr ? trim(entry->key) : key.name, value.empty() ? "empty" : shown);
}

Error bad_config(const Entry* entry, std::string cause) {
  const Error error(ErrorCode::invalid_config, std::move(cause));
  return entry == nullptr || entry->origin.empty() ? error : error.with_context(entry->origin);
}

Error bad_value(const Key& key, const Entry* entry) {
  std::string cause = fmt::format("{}, but must be {}", state(key, entry), key.setting.allowed);
  if (const std::string detail = key.setting.explain ? key.setting.explain() : ""; !detail.empty()) {
    cause += ": " + detail;
  }
  return bad_config(entry, std::move(cause));
}

Error broken_rule(const Table& table, const Rule& rule, const Entries& entries) {
  std::string cause;
  const Entry* first_written = nullptr;
  for (const std::string_view name : rule.keys) {
    const auto key = std::ranges::find(table.keys, name, &Key::name);
    invariant(key != table.keys.end(), "a rule names only keys of its table");
    const Entry* entry = entries.contains(name) ? entries.at(name) : nullptr;
    if (first_written == nullptr) first_written = entry;
    cause += cause.empty() ? fmt::format("{}, but must be {}", state(*key, entry), rule.requirement)
                           : "; " + state(*key, entry);
  }
  return bad_config(first_written, std::move(cause));
}

}  // namespace

Table operator+(Table first, const Table& second) {
  first.keys.insert(first.keys.end(), second.keys.begin(), second.keys.end());
  first.rules.insert(first.rules.end(), second.rules.begin(), second.rules.end());
  first.idle_keys.insert(first.idle_keys.end(), second.idle_keys.begin(), second.idle_keys.end());
  return first;
}

Result<void> read(const Table& table, const Properties& properties, const std::vector<std::string_view>& prefixes) {
  std::vector<Match> matches = find_matches(table, properties, prefixes);
  // Of keys that overlap, the narrower and then the later must come last. The others keep the table's order.
  std::ranges::sort(matches, {}, [](const Match& match) {
    const Key& key = *match.key;
    return std::tuple(key.prevails, key.overlaps ? match.rank + 1 : 0, key.overlaps ? match.entry : nullptr, &key);
  });

  Entries entries;
  for (const auto& [rank, entry, key] : matches) {
    // Once stored, the secret could reach a log or a broker as part of a name.
    if (!key->setting.is_secret && has_secret_setting(entry->value)) {
      return bad_config(
          entry,
          fmt::format("{} runs on into another setting: give each a line of its own, with no backslash at its end",
                      trim(entry->key)));
    }
    if (!key->setting.parse(trim(entry->value)) || !key->setting.is_valid()) return bad_value(*key, entry);
    entries[key->name] = entry;
  }
  for (const Rule& rule : table.rules) {
    for (const std::string_view name : rule.keys) {
      if (rule.give_way && !entries.contains(name) && !rule.holds()) rule.give_way(name);
    }
    if (!rule.holds()) return broken_rule(table, rule, entries);
  }
  return {};
}

std::set<std::string_view> keys_set(const Table& table, const Properties& properties,
                                    const std::vector<std::string_view>& prefixes) {
  std::set<std::string_view> names;
  for (const Match& match : find_matches(table, properties, prefixes)) names.insert(match.key->name);
  return names;
}

Result<void> check(const Table& table) {
  for (const Key& key : table.keys) {
    if (!key.setting.is_valid()) return bad_value(key, nullptr);
  }
  for (const Rule& rule : table.rules) {
    if (!rule.holds()) return broken_rule(table, rule, {});
  }
  return {};
}

}  // namespace weir::client
