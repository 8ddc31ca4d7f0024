#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/result.hpp>

namespace weir::client {

/// The content of a store in Java's own format. An error's cause is a bare problem, such as "it is cut short".
struct Jks {
  static constexpr std::string_view magic = "\xFE\xED\xFE\xED";
  static constexpr std::size_t max_entries = 2'000;
  static constexpr std::size_t max_chain = 100;

  struct Key {
    std::string alias;
    /// See `unlock_jks_key`.
    std::string locked;
    /// DER, with the key's own certificate first.
    std::vector<std::string> chain;
  };

  /// Reads version 1 or 2. Like Java, it checks integrity only if there is a password, and ignores what follows the
  /// store. Gives nothing if that check fails.
  static Result<std::optional<Jks>> parse(std::string_view bytes, std::string_view password);

  std::vector<Key> keys;
  /// DER.
  std::vector<std::string> trusted;
};

/// The key as PKCS#8 in DER, or nothing if the password is wrong.
Result<std::optional<std::string>> unlock_jks_key(std::string_view locked, std::string_view password);

}  // namespace weir::client
