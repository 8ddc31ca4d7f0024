#include "consumer/src/finished_work.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "consumer/src/records_storage.hpp"

namespace weir::consumer {

FinishedWork::FinishedWork(SubscriptionState& subscriptions, client::Logger logger)
    : subscriptions_(subscriptions), logger_(std::move(logger)) {}

void FinishedWork::lend(Records& records) { detail::RecordsStorage::lend(records, loans_); }

void FinishedWork::collect_abandoned() {
  for (const Unfinished& stretch : loans_->take_abandoned()) {
    AssignedPartition* partition = held_up_by(stretch);
    if (!partition || stretch.is_read_again) continue;
    std::vector<Unfinished>& abandoned = partition->abandoned;
    if (!abandoned.empty() && !held_up_by(abandoned.front()))
      std::erase_if(abandoned, [this](const Unfinished& earlier) { return !held_up_by(earlier); });
    abandoned.push_back(stretch);
    if (abandoned.size() > 1) continue;
    logger_.warn(
        "an exception has destroyed the records of {} from offset {} on, so automatic commits stop there; "
        "seek back to read them again, or commit to pass over them",
        to_string(*stretch.partition), stretch.start.offset);
  }
}

void FinishedWork::note_seek(AssignedPartition& partition, std::int64_t offset) {
  const auto starts_there = [&](const Unfinished& stretch) {
    return stretch.partition == partition.name && stretch.start.offset == offset;
  };
  const bool is_at_a_start =
      std::ranges::any_of(loans_->unfinished(), starts_there) || std::ranges::any_of(partition.abandoned, starts_there);
  const std::int64_t kept_up_to = is_at_a_start ? offset : offset - 1;
  loans_->note_seek(partition.name.get(), kept_up_to);
  collect_abandoned();
  std::erase_if(partition.abandoned, [&](const Unfinished& stretch) { return stretch.end > kept_up_to; });
}

void FinishedWork::note_commit(const Offsets& offsets) {
  for (const auto& [name, position] : offsets) {
    if (AssignedPartition* partition = subscriptions_.find(name)) partition->committed_by_hand = position.offset;
  }
}

Offsets FinishedWork::offsets() const {
  std::vector<Unfinished> stretches = loans_->unfinished();
  for (const auto& [name, partition] : subscriptions_.partitions())
    stretches.insert(stretches.end(), partition.abandoned.begin(), partition.abandoned.end());
  Offsets finished = subscriptions_.positions();
  for (const Unfinished& stretch : stretches) {
    const AssignedPartition* partition = held_up_by(stretch);
    const auto found = finished.find(*stretch.partition);
    if (!partition || found == finished.end()) continue;
    const bool is_begun = partition->committed_by_hand > stretch.start.offset;
    const OffsetAndMetadata limit = is_begun ? OffsetAndMetadata{partition->committed_by_hand}
                                             : OffsetAndMetadata{stretch.start.offset, stretch.start.leader_epoch};
    if (limit.offset < found->second.offset) found->second = limit;
  }
  return finished;
}

AssignedPartition* FinishedWork::held_up_by(const Unfinished& stretch) const {
  AssignedPartition* partition = subscriptions_.find(*stretch.partition);
  if (!partition || partition->name != stretch.partition || stretch.end <= partition->committed_by_hand) return nullptr;
  const Uuid topic_id = partition->position ? partition->position->topic_id : Uuid{};
  const bool ids_are_known = !topic_id.is_zero() && !stretch.start.topic_id.is_zero();
  return ids_are_known && topic_id != stretch.start.topic_id ? nullptr : partition;
}

}  // namespace weir::consumer
