#include <weir/streams/detail/window_aggregation.hpp>

namespace weir::detail {

std::string LateRecordsSource::add_to(Draft& draft) {
  if (aggregation.empty()) {
    draft.fail("late_records() must be called after count(), reduce() or aggregate() on the same windowed stream");
  } else if (node.empty()) {
    node = draft.add({aggregation + "-late", {aggregation}}, outlet);
  }
  return node;
}

Node* late_records_node(Node& aggregation) {
  for (Node* child : wiring_of(aggregation).children) {
    if (dynamic_cast<LateRecordsNode*>(child) != nullptr) return child;
  }
  return nullptr;
}

}  // namespace weir::detail
