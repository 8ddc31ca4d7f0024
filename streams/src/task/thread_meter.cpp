#include "streams/src/task/thread_meter.hpp"

#include <utility>

#include "streams/src/task/processor_graph.hpp"

namespace weir::streams {

void ThreadMeter::collect(const TaskContext& task) {
  for (const auto& [name, node] : task.nodes) {
    detail::Node::Wiring& wiring = wiring_of(*node);
    if (wiring.dropped_records == 0 && wiring.late_records == 0) continue;
    ThreadFigures::Node& counts = figures_.nodes[name];
    counts.dropped_records += std::exchange(wiring.dropped_records, 0);
    counts.late_records += std::exchange(wiring.late_records, 0);
  }
}

}  // namespace weir::streams
