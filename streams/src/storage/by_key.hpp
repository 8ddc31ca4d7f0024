#pragma once

#include <cstddef>
#include <string_view>

#include <absl/hash/hash.h>
#include <absl/strings/string_view.h>

#include "protocol/src/prefetch.hpp"

namespace weir::streams {

/// Hashes and compares entries by their `key()`, so that a set of pointers can be searched with bytes.
struct ByKey {
  using is_transparent = void;  // NOLINT(readability-identifier-naming)

  static std::string_view key_of(std::string_view key) { return key; }
  static std::string_view key_of(const auto* entry) { return entry->key(); }

  std::size_t operator()(const auto& one) const {
    // Where Abseil's view is a type of its own, it would hand the standard one to the slower std::hash.
    const std::string_view key = key_of(one);
    return absl::Hash<absl::string_view>()({key.data(), key.size()});
  }
  bool operator()(const auto& one, const auto& other) const { return key_of(one) == key_of(other); }
};

/// How many steps ahead a loop over scattered entries asks for their memory.
inline constexpr std::size_t prefetch_distance = 8;

/// For a loop that is at `place`. An entry and its key, before or after it, often span two cache lines.
inline void prefetch_ahead(const auto& entries, std::size_t place) {
  if (place + prefetch_distance >= entries.size()) return;
  const auto* entry = reinterpret_cast<const char*>(entries[place + prefetch_distance]);
  protocol::prefetch(entry - 16);
  protocol::prefetch(entry + 48);
}

}  // namespace weir::streams
