#include <string_view>

#include <weir/streams/detail/graph/node.hpp>

#include "streams/src/topology/supervisor.hpp"

namespace weir::detail {
namespace {

void report(Node& node, std::string_view why) {
  if (Supervisor* supervisor = wiring_of(node).supervisor) supervisor->on_left_out(why, nullptr);
}

}  // namespace

void count_dropped(Node& node, Drop reason) {
  ++wiring_of(node).dropped_records;
  if (reason == Drop::null_key) report(node, "drops a record with a null key");
  if (reason == Drop::null_value) report(node, "drops a record with a null value");
  if (reason == Drop::late) report(node, "drops a late record, which came after its grace period");
}

void count_partly_late(Node& node) {
  ++wiring_of(node).late_records;
  report(node, "leaves a late record out of those of its windows whose grace period has passed");
}

Node* count_late(Node& node) {
  ++wiring_of(node).late_records;
  for (Node* child : wiring_of(node).children) {
    if (dynamic_cast<LateRecordsNode*>(child) != nullptr) return child;
  }
  count_dropped(node, Drop::late);
  return nullptr;
}

}  // namespace weir::detail
