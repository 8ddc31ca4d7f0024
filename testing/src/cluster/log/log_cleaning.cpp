#include <algorithm>
#include <iterator>
#include <limits>
#include <set>
#include <string>
#include <utility>

#include <absl/container/flat_hash_map.h>

#include "testing/src/cluster/log/log.hpp"

namespace weir::testing::model {
namespace {

Timestamp later_by(Timestamp time, std::int64_t ms) {
  return time + std::min(ms, std::numeric_limits<Timestamp>::max() - std::max<Timestamp>(time, 0));
}

/// One pass of compaction over the batches before some offset, none of which is in an open transaction.
class Compaction {
 public:
  Compaction(Log::Batches batches, Timestamp now, std::int64_t delete_retention_ms, BatchCodec& codec)
      : now_(now), new_horizon_(later_by(now, delete_retention_ms)), codec_(codec) {
    for (const Batch& batch : batches) {
      if (batch.is_aborted) continue;
      const auto note = [&](const RecordView& record) {
        if (record.key) latest_[std::string(*record.key)] = record.offset;
      };
      codec_.for_each(batch.header, batch.bytes, note).value();
    }
  }

  /// Takes the batches in order.
  void clean(Batch& batch) {
    if (batch.header.is_control()) return clean_marker(batch);
    if (batch.header.is_transactional()) writers_.insert(batch.header.producer_id);
    const bool drops_tombstones = has_passed_horizon(batch);
    const auto keeps = [&](const RecordView& record) {
      if (batch.is_aborted || !record.key || (!record.value && drops_tombstones)) return false;
      return latest_.at(std::string(*record.key)) == record.offset;
    };
    std::int32_t kept = 0;
    bool keeps_tombstone = false;
    const auto count = [&](const RecordView& record) {
      if (!keeps(record)) return;
      ++kept;
      if (!record.value) keeps_tombstone = true;
    };
    codec_.for_each(batch.header, batch.bytes, count).value();
    const bool needs_horizon = keeps_tombstone && !batch.delete_horizon();
    if (!needs_horizon && kept == batch.header.record_count) return;
    batch = codec_.filter(batch, needs_horizon ? std::optional(new_horizon_) : std::nullopt, keeps);
  }

  /// Whether this pass has found nothing of the transaction that the marker at this offset ends.
  bool is_bare(std::int64_t marker_offset) const { return bare_markers_.contains(marker_offset); }

 private:
  bool has_passed_horizon(const Batch& batch) const {
    const std::optional<Timestamp> horizon = batch.delete_horizon();
    return horizon && now_ >= *horizon;
  }

  // A marker outlasts its transaction's batches as long as a tombstone would.
  void clean_marker(Batch& marker) {
    if (writers_.erase(marker.header.producer_id) > 0) return;
    bare_markers_.insert(marker.header.base_offset);
    if (has_passed_horizon(marker)) {
      marker = codec_.filter(marker, std::nullopt, [](const RecordView&) { return false; });
    } else if (!marker.delete_horizon()) {
      marker = codec_.filter(marker, new_horizon_, [](const RecordView&) { return true; });
    }
  }

  Timestamp now_;
  Timestamp new_horizon_;
  BatchCodec& codec_;
  absl::flat_hash_map<std::string, std::int64_t> latest_;
  /// The producers with a batch since their last marker.
  std::set<std::int64_t> writers_;
  std::set<std::int64_t> bare_markers_;
};

}  // namespace

bool Log::has_retention() const {
  return config_.deletes && (config_.retention_ms >= 0 || config_.retention_bytes >= 0);
}

bool Log::has_dirty_segments() const {
  return config_.compacts && !segment_starts_.empty() && segment_starts_.back() > clean_end_;
}

std::optional<Timestamp> Log::apply_retention(Cleaning cleaning, Timestamp now) {
  if (!has_retention()) return std::nullopt;
  std::int64_t excess = config_.retention_bytes < 0 ? -1 : size_ - config_.retention_bytes;
  std::int64_t new_start = start_;
  std::optional<Timestamp> next_expiry;
  Timestamp segment_time = 0;
  for (auto batch = batches_.begin(); batch != batches_.end(); ++batch) {
    segment_time = std::max(segment_time, batch->time);
    excess -= std::ssize(batch->bytes);
    if (excess < 0 && (config_.retention_ms < 0 || now - segment_time <= config_.retention_ms)) {
      if (config_.retention_ms >= 0) next_expiry = later_by(segment_time, config_.retention_ms);
      break;
    }
    const auto next = std::next(batch);
    const std::int64_t after = next == batches_.end() ? end_ : next->header.base_offset;
    if (cleaning == Cleaning::by_batch || after == end_ || segment_start_of(after) > batch->header.base_offset) {
      new_start = after;
      segment_time = 0;
    }
  }
  delete_before(new_start);
  return next_expiry;
}

std::optional<Timestamp> Log::compact(Cleaning cleaning, Timestamp now, BatchCodec& codec) {
  const bool by_segment = cleaning == Cleaning::by_segment;
  if (!config_.compacts || (by_segment && !has_dirty_segments())) return std::nullopt;
  std::int64_t limit = by_segment ? segment_start_of(stable_end()) : stable_end();
  std::optional<Timestamp> next_chance;
  if (config_.min_compaction_lag_ms > 0) {
    const Batches dirty = batches(clean_end_, limit);
    const auto is_young = [&](const Batch& batch) { return now - batch.time < config_.min_compaction_lag_ms; };
    if (const auto young = std::ranges::find_if(dirty, is_young); young != dirty.end()) {
      limit = by_segment ? segment_start_of(young->header.base_offset) : young->header.base_offset;
      next_chance = later_by(young->time, config_.min_compaction_lag_ms);
    }
  }
  if (!by_segment || is_dirty_enough(limit, now)) {
    compact_before(limit, now, codec);
  } else if (const Batches dirty = batches(clean_end_, limit); !dirty.empty()) {
    const Timestamp overdue = later_by(dirty.front().time, config_.max_compaction_lag_ms);
    next_chance = std::min(next_chance.value_or(overdue), overdue);
  }
  return next_chance;
}

std::int64_t Log::segment_start_of(std::int64_t offset) const {
  const auto next = std::ranges::upper_bound(segment_starts_, offset);
  return next == segment_starts_.begin() ? start_ : *std::prev(next);
}

bool Log::is_dirty_enough(std::int64_t limit, Timestamp now) const {
  const Batches dirty = batches(clean_end_, limit);
  if (dirty.empty()) return false;
  if (now - dirty.front().time > config_.max_compaction_lag_ms) return true;
  const auto size_of = [](Batches some) {
    double size = 0;
    for (const Batch& batch : some) size += static_cast<double>(batch.bytes.size());
    return size;
  };
  return size_of(dirty) > config_.min_dirty_ratio * size_of(batches(start_, limit));
}

void Log::compact_before(std::int64_t limit, Timestamp now, BatchCodec& codec) {
  const Batches cleaned = batches(start_, limit);
  if (cleaned.empty()) return;
  Compaction compaction(cleaned, now, config_.delete_retention_ms, codec);
  const auto last = batches_.begin() + (cleaned.end() - batches_.cbegin());
  for (auto batch = batches_.begin(); batch != last; ++batch) {
    size_ -= std::ssize(batch->bytes);
    compaction.clean(*batch);
    size_ += std::ssize(batch->bytes);
  }
  // The last batch stays even if it is empty, so that a reader's position gets past all that is gone.
  const auto is_gone = [&](const Batch& batch) {
    if (batch.header.record_count > 0 || producers_.is_latest(batch.header)) return false;
    size_ -= std::ssize(batch.bytes);
    return true;
  };
  batches_.erase(std::remove_if(batches_.begin(), std::prev(last), is_gone), std::prev(last));
  std::erase_if(aborted_, [&](const AbortedTransaction& aborted) { return compaction.is_bare(aborted.marker_offset); });
  clean_end_ = std::max(clean_end_, limit);
  // What has been cleaned becomes one segment.
  segment_starts_.erase(segment_starts_.begin(), std::ranges::lower_bound(segment_starts_, segment_start_of(limit)));
}

}  // namespace weir::testing::model
