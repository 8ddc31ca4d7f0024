#pragma once

#include <functional>
#include <set>
#include <string_view>
#include <vector>

#include <weir/properties.hpp>
#include <weir/result.hpp>

#include "client/src/config/setting.hpp"

namespace weir::client {

struct Key {
  /// Java's name. Like every name in a table, it must also be listed in known_keys.cpp, for the other clients to know
  /// it.
  std::string_view name{};
  Setting setting{};
  /// For the reference page.
  std::string_view description{};
  /// librdkafka's names for it.
  std::vector<std::string_view> synonyms{};
  /// Whether another key sets the same member. Such keys are read in the order in which they were written.
  bool overlaps = false;
  /// Whether it is read after those, and so wins over them wherever it was written.
  bool prevails = false;
};

/// A condition on several keys.
struct Rule {
  /// The one that the requirement speaks of comes first.
  std::vector<std::string_view> keys{};
  /// Ends the sentence "it must be ...".
  std::string_view requirement{};
  std::function<bool()> holds{};
  /// If given, may meet the rule by changing a key that the properties leave unset. It is called for each such key
  /// until the rule holds.
  std::function<void(std::string_view key)> give_way{};
};

/// A key that changes neither results nor security, but whose effect a user would miss. It draws a warning.
struct IdleKey {
  /// One that ends in a dot stands for all keys that start with it.
  std::string_view name{};
  /// What Weir has in its place.
  std::string_view instead{};
  /// Values that ask for what Weir does anyway. An empty value always does.
  std::vector<std::string_view> quiet_values{};
};

/// All that is known about the keys of one config. It drives reading, validation and the reference page, and
/// refers to the members of one config object, which must outlive it.
struct Table {
  std::vector<Key> keys{};
  std::vector<Rule> rules{};
  std::vector<IdleKey> idle_keys{};
};

Table operator+(Table first, const Table& second);

/// Stores and checks the values of the keys that `properties` sets. A key is looked for behind each of `prefixes`
/// in turn; among its synonyms, the last one set wins. Whether a required key is missing is left to `check`.
Result<void> read(const Table& table, const Properties& properties,
                  const std::vector<std::string_view>& prefixes = {""});

/// The names of the table's keys that `read` would set.
std::set<std::string_view> keys_set(const Table& table, const Properties& properties,
                                    const std::vector<std::string_view>& prefixes);

/// Checks every member and every rule.
Result<void> check(const Table& table);

}  // namespace weir::client
