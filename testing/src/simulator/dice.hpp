#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "client/src/time.hpp"

namespace weir::testing {

/// Seeded choices. The standard's distributions differ between libraries, and would make a seed mean something else.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool percent(int chance) { return between(0, 99) < chance; }
  /// Requires that there is one.
  auto& pick(auto& items) { return items[between(0, std::ssize(items) - 1)]; }

  client::Duration between(client::Duration low, client::Duration high) {
    return client::Duration(between(low.count(), high.count()));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace weir::testing
