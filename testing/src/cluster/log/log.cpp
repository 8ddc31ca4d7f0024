#include "testing/src/cluster/log/log.hpp"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <utility>

namespace weir::testing::model {
namespace {

std::int64_t last_offset_of(const Batch& batch) { return batch.header.last_offset(); }

}  // namespace

std::int64_t Log::stable_end() const { return std::max(start_, producers_.first_open_offset().value_or(end_)); }

std::int64_t Log::append(Batch batch, Timestamp now) {
  store(std::move(batch), now);
  producers_.note_written(batches_.back().header);
  return batches_.back().header.base_offset;
}

void Log::append_marker(ProducerEpoch producer, bool commits, std::int32_t coordinator_epoch, Timestamp now) {
  store(marker_batch(producer, commits, coordinator_epoch, now), now);
  const std::optional<std::int64_t> first = producers_.end_transaction(producer);
  if (commits || !first) return;
  aborted_.push_back({producer.id, *first, end_ - 1, stable_end()});
  for (auto batch = batches_.rbegin(); batch != batches_.rend() && batch->header.base_offset >= *first; ++batch) {
    if (batch->header.producer_id == producer.id) batch->is_aborted = true;
  }
}

void Log::store(Batch batch, Timestamp now) {
  batch.place(end_, epoch());
  batch.time = std::max<Timestamp>(batch.header.max_timestamp < 0 ? now : batch.header.max_timestamp, 0);
  const std::int64_t size = std::ssize(batch.bytes);
  const std::int64_t segment_ms =
      config_.compacts ? std::min(config_.segment_ms, config_.max_compaction_lag_ms) : config_.segment_ms;
  if (active_size_ > 0 && (active_size_ + size > config_.segment_bytes || batch.time - active_since_ > segment_ms)) {
    segment_starts_.push_back(end_);
    active_size_ = 0;
  }
  if (active_size_ == 0) active_since_ = batch.time;
  active_size_ += size;
  size_ += size;
  end_ = batch.header.next_offset();
  batches_.push_back(std::move(batch));
}

void Log::delete_before(std::int64_t offset) {
  if (offset <= start_) return;
  start_ = offset;
  for (; !batches_.empty() && last_offset_of(batches_.front()) < offset; batches_.pop_front()) {
    size_ -= std::ssize(batches_.front().bytes);
  }
  if (batches_.empty()) active_size_ = 0;
  while (!aborted_.empty() && aborted_.front().marker_offset < offset) aborted_.pop_front();
  segment_starts_.erase(segment_starts_.begin(), std::ranges::upper_bound(segment_starts_, offset));
  epochs_.erase(epochs_.begin(), std::prev(std::ranges::upper_bound(epochs_, offset, {}, &EpochOffset::offset)));
  epochs_.front().offset = offset;
}

void Log::begin_epoch(std::int32_t number) {
  if (epochs_.back().offset == end_) epochs_.pop_back();
  epochs_.push_back({number, end_});
  producers_.forget_verifications();
}

EpochOffset Log::end_of_epoch(std::int32_t wanted) const {
  if (wanted == epoch()) return {wanted, end_};
  const auto next = std::ranges::upper_bound(epochs_, wanted, {}, &EpochOffset::epoch);
  if (next == epochs_.end()) return {};
  return {next == epochs_.begin() ? wanted : std::prev(next)->epoch, next->offset};
}

Log::Batches Log::batches(std::int64_t from, std::int64_t to) const {
  if (from >= to) return {batches_.end(), batches_.end()};
  const auto first = std::ranges::lower_bound(batches_, from, {}, last_offset_of);
  return {first, to >= end_ ? batches_.end() : std::ranges::lower_bound(first, batches_.end(), to, {}, last_offset_of)};
}

Slice Log::slice(std::int64_t from, std::int64_t to, std::size_t max_bytes, bool takes_first) const {
  Slice part{.from = from, .to = from};
  for (const Batch& batch : batches(from, to)) {
    if (part.size == 0 && batch.bytes.size() > max_bytes) {
      return takes_first ? Slice{from, batch.bytes.size(), batch.header.next_offset()} : part;
    }
    part.size = std::min(part.size + batch.bytes.size(), max_bytes);
    part.to = batch.header.next_offset();
    if (part.size == max_bytes) break;
  }
  return part;
}

void Log::copy(const Slice& part, protocol::Buffer& out) const {
  const std::size_t full = out.size() + part.size;
  for (const Batch& batch : batches(part.from, part.to)) {
    out.append(std::string_view(batch.bytes).substr(0, full - out.size()));
  }
}

std::vector<AbortedTransaction> Log::aborted_in(const Slice& part) const {
  std::vector<AbortedTransaction> found;
  if (part.size == 0) return found;
  for (auto next = std::ranges::lower_bound(aborted_, part.from, {}, &AbortedTransaction::marker_offset);
       next != aborted_.end(); ++next) {
    if (next->first_offset < part.to) found.push_back(*next);
    if (next->stable_end >= part.to) break;
  }
  return found;
}

}  // namespace weir::testing::model
