#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/result.hpp>

namespace weir {

/// Settings as text, under Kafka's key names. Each config's `from_properties` reads the keys that concern it.
class Properties {
 public:
  struct Entry {
    std::string key{};
    std::string value{};
    /// Where the entry was written, for error messages. May be empty.
    std::string origin{};
    /// The value as a file spells it, with its backslashes and line ends. Empty if it comes from no file.
    std::string written{};
  };

  Properties() = default;
  Properties(std::initializer_list<std::pair<std::string, std::string>> entries);

  /// Reads Java's properties syntax from UTF-8, with or without a byte order mark and with any line ends. Each entry's
  /// origin is "`origin`:line". Fails with `invalid_config`.
  static Result<Properties> parse(std::string_view text, std::string_view origin = {});

  /// Parses a file of up to 1 MiB.
  static Result<Properties> load(const std::filesystem::path& path);

  /// Replaces an earlier value of the key.
  void set(std::string key, std::string value, std::string origin = {});

  /// Sets each entry of `others`.
  void set_all(const Properties& others);

  /// Null if the key is not set. Valid until the next change.
  const Entry* find(std::string_view key) const;

  /// In the order in which they were last set.
  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace weir
