// A task's part in a commit.

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "client/src/commit_metadata.hpp"
#include "streams/src/restore/changelog_marks.hpp"
#include "streams/src/task/stream_task.hpp"

namespace weir::streams {
namespace {

bool fits_in_commit(const ProcessorMetadata& metadata) {
  return metadata.empty() || encode({0, metadata}).size() <= client::max_commit_metadata_bytes;
}

bool has_moved(const PartitionGroup::Input& input) {
  const auto point = input.queue.resume_point();
  return point && point->offset != input.committed_offset;
}

}  // namespace

bool StreamTask::commit_needed() const {
  return has_uncommitted_work_ || has_sealed_work_ || context_.commit_requested || context_.metadata_changed ||
         stores_.has_writes() ||
         std::ranges::any_of(group_.inputs(), [](const auto& entry) { return has_moved(entry.second); });
}

void StreamTask::flush() {
  try {
    stores_.flush();
    // The caches have held time back. What does not fit into this commit is released after it.
    while (status_ == TaskStatus::running && !time_.has_more()) {
      was_cut_short_ |= load_.is_full();
      if (load_.is_full() || !advance_time()) break;
      stores_.flush();
    }
  } catch (...) {
    rethrow_failure();
  }
}

// A task with dozens of stores has no room for all. It does without what only speeds up a purge, and then without what
// only helps after the loss of a changelog.
ProcessorMetadata StreamTask::metadata_to_commit() const {
  ProcessorMetadata most = context_.metadata;
  time_.save(most);
  ProcessorMetadata all = most;
  store_expiry_.save(all);
  if (fits_in_commit(all)) return all;
  if (!fits_in_commit(most)) std::erase_if(most, [](const auto& entry) { return is_mark(entry.first); });
  return most;
}

Result<void> StreamTask::collect_offsets(Offsets& offsets) {
  if (!commit_needed()) return {};
  changelogs_.mark(context_.metadata);
  collected_metadata_ = metadata_to_commit();
  if (!fits_in_commit(collected_metadata_)) {
    return Error(
        ErrorCode::offset_metadata_too_large,
        fmt::format("the {} clocks and other numbers of task {} do not fit the {} bytes of a commit; pass fewer "
                    "or shorter keys to set_commit_metadata(), or split the sub-topology with repartition()",
                    collected_metadata_.size(), to_string(context_.id), client::max_commit_metadata_bytes));
  }
  // Readers merge what the partitions say, so they must all agree.
  context_.metadata_changed |= collected_metadata_ != committed_metadata_;
  const bool needs_offset =
      services_.collector.is_transactional() &&
      std::ranges::none_of(group_.inputs(), [](const auto& entry) { return has_moved(entry.second); });
  for (const auto& [partition, input] : group_.inputs()) {
    if (!has_moved(input) && !context_.metadata_changed && !needs_offset) continue;
    auto point = input.queue.resume_point();
    if (!point) {
      const auto position = services_.consumer.position(partition, services_.instance.abort);
      if (!position) return position.error();
      point = {*position};
    }
    point->metadata = encode({input.queue.partition_time(), collected_metadata_});
    offsets[partition] = std::move(*point);
  }
  return {};
}

void StreamTask::seal() {
  if (!commit_needed()) return;
  stores_.seal();
  store_expiry_.seal();
  has_sealed_work_ = true;
  has_uncommitted_work_ = context_.commit_requested = context_.metadata_changed = false;
}

void StreamTask::promote(const Offsets& offsets) {
  if (!std::exchange(has_sealed_work_, false)) return;
  for (auto& [partition, input] : group_.inputs()) {
    if (const auto found = offsets.find(partition); found != offsets.end()) {
      input.committed_offset = found->second.offset;
    }
  }
  const auto queries_wait = served_->hold_queries();
  stores_.promote();
  committed_metadata_ = collected_metadata_;
  const PartitionOffsets expired = store_expiry_.on_commit();
  if (RepartitionPurger* purger = services_.instance.purger; purger != nullptr && !expired.empty()) {
    purger->note_expired(expired);
  }
}

}  // namespace weir::streams
