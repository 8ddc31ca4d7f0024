#pragma once

#include <cstdint>
#include <functional>

#include <weir/testing/faults.hpp>

#include "testing/src/simulator/world.hpp"

namespace weir::testing {

/// Throws `invalid_argument` unless they make sense.
void validate(const Faults& faults);

/// Strikes a world with one fault after another, and returns once all have healed. They overlap, and many are timed to
/// the requests of commits and rebalances. `before_each` gets the number of hits so far. Returns the number of hits.
std::int32_t inject(World& world, const Faults& faults, const std::function<void(std::int32_t)>& before_each);

}  // namespace weir::testing
