#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/string_view.h>

#include <weir/streams/detail/store/store_layout.hpp>

namespace weir::detail {

/// Counts the records of a key that go to the same hopping windows, so that each of those takes them in one update.
/// It is of a fixed size, and its owner empties it before anything looks at the windows.
class HoppingCounts {
 public:
  struct Slice {
    std::string key{};
    /// The starts of its first and last window.
    Timestamp first = 0;
    Timestamp last = 0;
    std::int64_t records = 0;
    Timestamp highest_timestamp = no_timestamp;
    /// Orders the slices by their latest records.
    std::uint64_t turn = 0;
  };

  void add(std::string_view key, Timestamp first, Timestamp last, Timestamp timestamp);
  /// Visits the slices in the order of their latest records, which leaves a cache in the order that the records would.
  void drain(const std::function<void(const Slice&)>& visit);

  bool is_full() const { return bytes_ >= most_bytes; }
  // These are `end_of_time` if it is empty.
  Timestamp earliest_window() const { return earliest_window_; }
  Timestamp earliest_timestamp() const { return earliest_timestamp_; }

 private:
  static constexpr std::size_t most_bytes = 128 << 10;
  using Id = std::tuple<absl::string_view, Timestamp, Timestamp>;

  std::deque<Slice> slices_;
  /// Its keys point into the slices.
  absl::flat_hash_map<Id, Slice*> by_id_;
  std::vector<const Slice*> in_order_;
  std::size_t bytes_ = 0;
  std::uint64_t turns_ = 0;
  Timestamp earliest_window_ = end_of_time;
  Timestamp earliest_timestamp_ = end_of_time;
};

}  // namespace weir::detail
