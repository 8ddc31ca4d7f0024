#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include "protocol/src/prefetch.hpp"

namespace weir::streams {

/// Hashes and compares entries by their `key()`, so that a set of pointers can be searched with bytes.
struct ByKey {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)

  /// Finds the entry that probably has this hash, without touching it.
  struct Glance {
    std::size_t hash = 0;
  };
  /// Finds this very entry.
  struct Known {
    std::size_t hash = 0;
    const void* entry = nullptr;
  };

  static std::string_view key_of(std::string_view key) { return key; }
  static std::string_view key_of(const auto* entry) { return entry->key(); }

  std::size_t operator()(const auto& one) const {
    // Where Abseil's view is a type of its own, it would hand the standard one to the slower std::hash.
    const std::string_view key = key_of(one);
    return absl::Hash<absl::string_view>()({key.data(), key.size()});
  }
  std::size_t operator()(const Glance& glance) const { return glance.hash; }
  std::size_t operator()(const Known& known) const { return known.hash; }

  bool operator()(const auto& one, const auto& other) const { return key_of(one) == key_of(other); }
  bool operator()(const auto& /*entry*/, const Glance& /*glance*/) const { return true; }
  bool operator()(const auto& entry, const Known& known) const { return entry == known.entry; }
};

/// So many scattered addresses are asked for in one go. Spread over a loop, each prefetch would wait for its own walk
/// of the page tables.
inline constexpr std::size_t prefetch_group = 32;

/// An entry and its key, before or after it, often span two cache lines.
inline void prefetch_entry(const void* entry) {
  protocol::prefetch(static_cast<const char*>(entry) - 16);
  protocol::prefetch(static_cast<const char*>(entry) + 47);
}

/// Flattened, or GCC would drop the set's prefetches.
[[gnu::flatten]] void prefetch_slots(const auto& set, const auto& probes) {
  for (const auto& probe : probes) set.prefetch(probe);
  protocol::keep_prefetches();
}

/// For a loop that is at `place`.
inline void prefetch_ahead(const auto& entries, std::size_t place) {
  if (place % prefetch_group != 0) return;
  const std::size_t end = std::min(entries.size(), place + prefetch_group);
  for (; place < end; ++place) prefetch_entry(entries[place]);
}

}  // namespace weir::streams
