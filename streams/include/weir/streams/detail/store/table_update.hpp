#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

// An update is forwarded depth first, after its store has taken it. So where it reaches a join on both sides, the first
// side finds a row that the second has not heard of yet. These let it see the row as it was.

namespace weir::detail {

/// Numbers the updates of one task. All that follows from an update, in other tables too, is part of it.
struct TableUpdates {
  std::uint64_t number = 0;
  int depth = 0;
};

/// Says, while it lives, that a store is forwarding a row's change.
template <class V>
class Forwarding {
 public:
  /// The store keeps `current`. `old_value` is null if there was no row, or if old values are not enabled.
  Forwarding(TableUpdates& updates, const Forwarding*& current, std::string_view storage_key, const V* old_value)
      : key(storage_key), old(old_value), updates_(updates), current_(current), outer_(std::exchange(current, this)) {
    if (updates_.depth++ == 0) ++updates_.number;
  }
  Forwarding(const Forwarding&) = delete;
  Forwarding& operator=(const Forwarding&) = delete;
  ~Forwarding() {
    --updates_.depth;
    current_ = outer_;
  }

  const std::string_view key;
  const V* const old;

 private:
  TableUpdates& updates_;
  const Forwarding*& current_;
  const Forwarding* outer_;
};

}  // namespace weir::detail
