#include <fmt/core.h>

#include <weir/streams/detail/graph/graph.hpp>

#include "streams/src/topology/supervisor.hpp"

namespace weir {

void detail::handle_exception_from(Node& node) {
  Supervisor* supervisor = wiring_of(node).supervisor;
  if (supervisor == nullptr) throw;
  supervisor->on_exception();
}

void detail::throw_not_open(const Node::Wiring& from) {
  throw Exception({ErrorCode::illegal_state, fmt::format("'{}' cannot forward in init() or close()", from.name)});
}

detail::Node& detail::child_named(const Node::Wiring& parent, std::string_view name) {
  if (!parent.open) throw_not_open(parent);
  for (Node* child : parent.children) {
    if (wiring_of(*child).name == name) return *child;
  }
  throw Exception({ErrorCode::invalid_argument, fmt::format("'{}' has no child named '{}'", parent.name, name)});
}

Result<Timestamp> detail::embedded_timestamp(const RecordView& record) {
  if (record.timestamp >= 0) return record.timestamp;
  return Error(ErrorCode::invalid_timestamp, "a record has no timestamp; give its source a timestamp extractor");
}

detail::RepartitionNames detail::repartition_names(const std::string& base) {
  const std::string topic = base.ends_with("-repartition") ? base : base + "-repartition";
  return {.topic = topic, .filter = topic + "-filter", .sink = topic + "-sink", .source = topic + "-source"};
}

void streams::ProcessorContext::throw_wrong_store_type(std::string_view name) {
  throw Exception({ErrorCode::invalid_argument,
                   fmt::format("the store '{}' is of another kind, or has other key or value types", name)});
}

}  // namespace weir
