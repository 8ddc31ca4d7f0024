#include <chrono>

#include <weir/streams/detail/store/query_source.hpp>

namespace weir::detail {

SerdeContext query_context(const SerdeTopic& topic, RecordPart part) {
  SerdeContext context = topic.context(part);
  context.timeout = std::chrono::seconds(5);
  return context;
}

SerdeContext routing_context(const StoreSpec& store) {
  SerdeContext context = query_context(store.serde_topic, RecordPart::key);
  if (!store.key_input.empty()) {
    context.topic = store.key_input;
    context.is_lookup = true;
  }
  return context;
}

}  // namespace weir::detail
