#include "streams/src/state/task_store.hpp"

namespace weir::streams {

TaskStore::TaskStore(const detail::StoreSpec& spec, CommittedStore& committed,
                     const std::optional<TopicPartition>& changelog, RecordCollector& collector)
    : layout_(spec.layout), committed_(committed), uncommitted_(committed), collector_(collector) {
  if (changelog) changelog_ = &collector.open_changelog(*changelog, committed.changelog_offset());
}

void TaskStore::put(std::string_view key, NullableBytes value, Timestamp timestamp) {
  if (changelog_ != nullptr) collector_.log(*changelog_, layout_.changelog_key(key, changelog_key_), value, timestamp);
  uncommitted_.put(key, value, timestamp);
}

void TaskStore::commit() {
  uncommitted_.commit();
  if (changelog_ != nullptr) committed_.set_changelog_offset(changelog_->next_offset);
}

}  // namespace weir::streams
