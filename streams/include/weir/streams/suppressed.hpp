#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

// The options of `Table::suppress`.

namespace weir::streams {

/// Holds the latest update of each key, in a store on disk, or in memory if the suppressed table is there. The limits
/// are per task, and empty means none.
struct SuppressionBuffer {
  std::optional<std::int64_t> max_records{};
  /// Counts serialized keys, values, headers and topic names, as Java does.
  std::optional<std::int64_t> max_bytes{};
  /// Without a changelog, what it holds is lost whenever its task stops.
  bool logging = true;
  std::map<std::string, std::string> changelog_configs{};
};

enum class WhenFull {
  /// Forwards the oldest updates before their time.
  emit_early,
  /// Throws, which by default stops the application.
  fail,
};

/// Holds a key back until stream time is `limit` past its first update, and then forwards its latest.
struct UntilTimeLimit {
  std::chrono::milliseconds limit{};
  SuppressionBuffer buffer{};
  WhenFull when_full = WhenFull::emit_early;
  /// As `FinalResults::idle_timeout`.
  std::optional<std::chrono::milliseconds> idle_timeout{};
  /// Names the node, and its store `<name>-store`.
  std::string name{};
};

/// Forwards only each window's last value, once it has closed, and no deletes. A full buffer fails.
struct UntilWindowCloses {
  SuppressionBuffer buffer{};
  /// As `FinalResults::idle_timeout`.
  std::optional<std::chrono::milliseconds> idle_timeout{};
  /// Names the node, and its store `<name>-store`.
  std::string name{};
};

}  // namespace weir::streams
