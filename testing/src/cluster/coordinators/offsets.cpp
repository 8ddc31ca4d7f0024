#include "testing/src/cluster/coordinators/offsets.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace weir::testing::model {

void GroupOffsets::commit(const NewOffset& offset, std::optional<std::int64_t> producer_id) {
  (producer_id ? pending_[*producer_id] : committed_)[offset.partition] = {offset.value, ++writes_};
}

void GroupOffsets::end_transaction(std::int64_t producer_id, bool commits) {
  const auto pending = pending_.extract(producer_id);
  if (!pending || !commits) return;
  for (auto& [partition, entry] : pending.mapped()) {
    if (Entry& current = committed_[partition]; entry.order > current.order) current = std::move(entry);
  }
}

void GroupOffsets::forget_topic(const std::string& topic) {
  const auto forget = [&](Entries& entries) {
    entries.erase(entries.lower_bound({topic, 0}),
                  entries.upper_bound({topic, std::numeric_limits<std::int32_t>::max()}));
  };
  forget(committed_);
  for (auto& [producer_id, entries] : pending_) forget(entries);
}

const OffsetAndMetadata* GroupOffsets::find(const TopicPartition& partition) const {
  const auto found = committed_.find(partition);
  return found == committed_.end() ? nullptr : &found->second.value;
}

bool GroupOffsets::is_pending(const TopicPartition& partition) const {
  return std::ranges::any_of(pending_, [&](const auto& each) { return each.second.contains(partition); });
}

Offsets GroupOffsets::all() const {
  Offsets offsets;
  for (const auto& [partition, entry] : committed_) offsets.emplace_hint(offsets.end(), partition, entry.value);
  return offsets;
}

}  // namespace weir::testing::model
