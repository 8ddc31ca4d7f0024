#include "streams/src/task/task_stores.hpp"

#include <algorithm>

namespace weir::streams {

TaskStores::Store::Store(const detail::StoreSpec& spec, CommittedStore& committed,
                         const std::optional<TopicPartition>& changelog, const Services& services)
    : bytes(spec, committed, changelog, services.collector, services.load),
      typed(spec.make({.bytes = bytes,
                       .budget = services.budget,
                       .current_timestamp = services.current_timestamp,
                       .highest_time = committed.times().highest,
                       .expiry_limit = &committed.expiry_limit(),
                       .update_copies = services.update_copies,
                       .serde_topic = spec.serde_topic})) {}

detail::TypedStore& TaskStores::open(const detail::StoreSpec& spec, CommittedStore& committed,
                                     const std::optional<TopicPartition>& changelog, const Services& services) {
  return *stores_.emplace_back(spec, committed, changelog, services).typed;
}

void TaskStores::flush() {
  // What one store forwards may be written to an earlier one.
  for (bool any = true; any;) {
    any = false;
    for (Store& store : stores_) any |= flush_store(*store.typed);
  }
  for (Store& store : stores_) store.bytes.check();
}

void TaskStores::seal() {
  for (Store& store : stores_) store.bytes.seal();
}

void TaskStores::promote() {
  for (Store& store : stores_) store.bytes.promote();
}

bool TaskStores::has_writes() const {
  return std::ranges::any_of(stores_, [](const Store& store) {
    return store.bytes.uncommitted_bytes() > 0 || store_needs_flush(*store.typed);
  });
}

std::size_t TaskStores::uncommitted_bytes() const {
  std::size_t bytes = 0;
  for (const Store& store : stores_) bytes += store.bytes.uncommitted_bytes();
  return bytes;
}

}  // namespace weir::streams
