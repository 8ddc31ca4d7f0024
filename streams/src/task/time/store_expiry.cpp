#include "streams/src/task/time/store_expiry.hpp"

namespace weir::streams {

void StoreExpiry::open(TaskTime& time, const Subtopology& subtopology, std::int32_t partition, TaskState& state,
                       const CommittedTimes& committed, const Config& config) {
  time_ = &time;
  for (const PlannedStore& planned : subtopology.stores) {
    const detail::StoreSpec& spec = planned.spec;
    if (spec.layout.kind == detail::StoreKind::key_value) continue;
    Store& store = stores_.emplace_back(Store{spec, state.at(spec.name), {planned.changelog, partition}});
    if (spec.layout.is_clocked) {
      store.bytes.expire_by({});
      time.resume_from(spec, store.bytes.times().present);
    }
    if (!expires_by_stream_time(planned, config)) continue;
    store.changelog_expiry.emplace(spec.name + to_string(store.bytes.identity().topic_id), spec.layout,
                                   config.windowstore_changelog_additional_retention.count(), committed);
    // The last commit knew nothing of its own writes, and one by Java or release 0.1 of none at all.
    store.changelog_expiry->note(store.bytes.times().highest, store.bytes.changelog_offset());
  }
}

void StoreExpiry::seal() {
  for (Store& store : stores_) {
    if (store.spec.layout.is_clocked) store.sealed_limit = time_->expiry_limit(store.spec);
  }
}

PartitionOffsets StoreExpiry::on_commit() {
  PartitionOffsets expired;
  for (Store& store : stores_) {
    if (store.spec.layout.is_clocked) store.bytes.raise_expiry_limit(store.sealed_limit);
    if (!store.changelog_expiry) continue;
    const auto before = store.changelog_expiry->on_commit(store.bytes.times(), store.bytes.changelog_offset());
    if (before) expired[store.changelog] = *before;
  }
  return expired;
}

void StoreExpiry::save(ProcessorMetadata& facts) const {
  for (const Store& store : stores_) {
    if (store.changelog_expiry) store.changelog_expiry->save(facts);
  }
}

}  // namespace weir::streams
