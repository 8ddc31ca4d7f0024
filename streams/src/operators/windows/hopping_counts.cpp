#include "streams/src/operators/windows/hopping_counts.hpp"

#include <algorithm>

namespace weir::detail {

void HoppingCounts::add(std::string_view key, Timestamp first, Timestamp last, Timestamp timestamp) {
  auto found = by_id_.find(Id{absl::string_view(key.data(), key.size()), first, last});
  if (found == by_id_.end()) {
    Slice& made = slices_.emplace_back(Slice{std::string(key), first, last});
    found = by_id_.emplace(Id{made.key, first, last}, &made).first;
    bytes_ += sizeof made + sizeof *found + key.size();
    earliest_window_ = std::min(earliest_window_, first);
  }
  Slice& slice = *found->second;
  ++slice.records;
  slice.highest_timestamp = std::max(slice.highest_timestamp, timestamp);
  slice.turn = ++turns_;
  earliest_timestamp_ = std::min(earliest_timestamp_, timestamp);
}

void HoppingCounts::drain(const std::function<void(const Slice&)>& visit) {
  if (slices_.empty()) return;
  in_order_.clear();
  for (const Slice& slice : slices_) in_order_.push_back(&slice);
  std::ranges::sort(in_order_, {}, &Slice::turn);
  for (const Slice* slice : in_order_) visit(*slice);
  by_id_.clear();
  by_id_.reserve(slices_.size());
  slices_.clear();
  bytes_ = 0;
  earliest_window_ = earliest_timestamp_ = end_of_time;
}

}  // namespace weir::detail
