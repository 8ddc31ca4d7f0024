#include <weir/streams/detail/operators/table_place.hpp>

#include "streams/src/operators/time/node_time.hpp"

namespace weir::detail {

void hold_time_for(Node& node, const Cache& cache) {
  if (!cache.is_write_back()) return;
  time_of(*wiring_of(node).context).hold_back([&cache] {
    const Timestamp earliest = cache.earliest_waiting();
    return Hold{earliest, earliest == end_of_time};
  });
}

}  // namespace weir::detail
