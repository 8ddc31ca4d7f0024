#include "consumer/src/records_storage.hpp"

#include <algorithm>
#include <utility>

namespace weir {
namespace detail {

std::unique_ptr<RecordsStorage> RecordsStorage::Pool::take() {
  const std::scoped_lock lock(mutex_);
  if (std::unique_ptr<RecordsStorage> used = idle_.take()) return used;
  auto storage = std::make_unique<RecordsStorage>();
  storage->home_ = weak_from_this();
  return storage;
}

void RecordsStorage::Pool::put(std::unique_ptr<RecordsStorage> storage) {
  const std::size_t weight = std::clamp(storage->views_.size(), min_weight, max_weight);
  const std::scoped_lock lock(mutex_);
  idle_.put(std::move(storage), weight);
}

std::span<RecordView> RecordsStorage::prepare(std::size_t count) {
  if (views_.size() < size_ + count) views_.resize(size_ + count);
  return std::span(views_).subspan(size_, count);
}

bool RecordsStorage::keep(const protocol::SharedBuffer& buffer) {
  if (!buffers_.empty() && buffers_.back() == buffer) return false;
  buffers_.push_back(buffer);
  return true;
}

void RecordsStorage::end_share(const std::shared_ptr<const TopicPartition>& partition,
                               const consumer::FetchPosition& position) {
  if (ends_with(partition.get())) shares_.pop_back();
  shares_.push_back({partition, size_, position});
}

Records RecordsStorage::seal(std::unique_ptr<RecordsStorage> storage) {
  const std::span<const RecordView> views(storage->views_.data(), storage->size_);
  std::size_t begin = 0;
  for (const Share& share : storage->shares_) {
    storage->partitions_.push_back({*share.partition, views.subspan(begin, share.end - begin), share.position.offset,
                                    share.position.leader_epoch});
    begin = share.end;
  }
  Records records;
  records.records_ = views;
  records.storage_.reset(storage.release());
  return records;
}

consumer::Footprint RecordsStorage::footprint_of(const Records& records) {
  const RecordsStorage* storage = records.storage_.get();
  if (storage == nullptr) return {};
  return {storage->buffers_, storage->views_.capacity() * sizeof(RecordView)};
}

void RecordsStorage::lend(Records& records, const std::shared_ptr<consumer::Loans>& loans) {
  if (records.empty()) return;
  RecordsStorage& storage = *records.storage_;
  std::size_t begin = 0;
  for (const Share& share : storage.shares_) {
    if (share.end == begin) continue;
    const RecordView& first = storage.views_[std::exchange(begin, share.end)];
    storage.stretches_.push_back(
        {share.partition, {first.offset, first.leader_epoch, share.position.topic_id}, share.position.offset});
  }
  storage.loan_.emplace(loans, storage.stretches_);
}

void RecycleStorage::operator()(RecordsStorage* storage) const noexcept {
  // In a child of fork(), the pools' locks may be held by threads that it does not have.
  if (storage->birthplace_.is_inherited()) return;
  std::unique_ptr<RecordsStorage> owned(storage);
  owned->loan_.reset();
  owned->stretches_.clear();
  owned->size_ = 0;
  owned->partitions_.clear();
  owned->shares_.clear();
  owned->buffers_.clear();
  if (const auto pool = owned->home_.lock()) pool->put(std::move(owned));
}

}  // namespace detail

consumer::Footprint consumer::footprint_of(const Records& records) {
  return detail::RecordsStorage::footprint_of(records);
}

std::span<const PartitionRecords> Records::partitions() const {
  return storage_ ? storage_->partitions() : std::span<const PartitionRecords>();
}

Offsets Records::next_offsets() const {
  Offsets offsets;
  for (const PartitionRecords& share : partitions()) offsets[share.partition] = {share.next_offset, share.leader_epoch};
  return offsets;
}

}  // namespace weir
