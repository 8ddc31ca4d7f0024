#include "tools/cli/end_tracker.hpp"

#include <algorithm>
#include <utility>

namespace weir::cli {

Result<void> EndTracker::on_assigned(const Wait& wait) {
  unfinished_.reset();
  const std::vector<TopicPartition> assignment = consumer_.assignment();
  if (assignment.empty()) return {};
  std::vector<TopicPartition> fresh = assignment;
  std::erase_if(fresh, [&](const TopicPartition& partition) { return ends_.contains(partition); });
  const auto ends = end_.resolve(consumer_, fresh, wait);
  if (!ends) return ends.error();
  ends_.insert(ends->begin(), ends->end());
  unfinished_.emplace(assignment.begin(), assignment.end());
  positions_are_unchecked_ = true;
  return {};
}

void EndTracker::note_progress(const Records& records) {
  if (!unfinished_) return;
  // An empty poll may mean that a position was out of range and has been reset.
  if (records.empty()) positions_are_unchecked_ = true;
  for (const PartitionRecords& share : records.partitions()) {
    if (share.next_offset >= end_of(share.partition)) finish(share.partition);
  }
}

bool EndTracker::is_at_end(const Wait& wait) {
  if (!unfinished_) return false;
  if (std::exchange(positions_are_unchecked_, false) && !unfinished_->empty()) check_positions(wait);
  return unfinished_->empty();
}

void EndTracker::check_positions(const Wait& wait) {
  const std::vector<TopicPartition> partitions(unfinished_->begin(), unfinished_->end());
  for (const auto& [partition, present_end] : consumer_.end_offsets(partitions, wait).value()) {
    const std::int64_t position = consumer_.position(partition, wait).value();
    // A log may have been cut shorter than it was. A position beyond it is about to be reset, or to fail.
    if (position >= std::min(end_of(partition), present_end) && position <= present_end) finish(partition);
  }
}

void EndTracker::finish(const TopicPartition& partition) {
  consumer_.pause({partition}).value();
  unfinished_->erase(partition);
}

}  // namespace weir::cli
