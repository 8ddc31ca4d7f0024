#include <weir/streams/detail/store/cache.hpp>
#include <weir/streams/processor.hpp>

#include "streams/src/operators/time/node_time.hpp"

namespace weir::detail {

void hold_time_for(Node& node, const Cache& cache) {
  if (!cache.is_write_back()) return;
  time_of(*wiring_of(node).context).hold_back([&cache] {
    return Hold{cache.earliest_waiting(), cache.earliest_waiting() == end_of_time};
  });
}

}  // namespace weir::detail
