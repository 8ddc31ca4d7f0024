#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams/detail/store/byte_store.hpp>
#include <weir/streams/detail/store/store_layout.hpp>
#include <weir/streams/order.hpp>

namespace weir::detail {

/// Which entries of a window or session store to visit. All limits are included.
struct TimeQuery {
  /// Empty means all keys.
  std::optional<std::string_view> key{};
  Timestamp from = 0;
  Timestamp to = end_of_time;
  std::int64_t highest_tail = end_of_time;
};

/// A scan of storage keys. All that it keeps is the range that remains, so the store may change between its steps.
class Cursor {
 public:
  /// Includes both ends.
  static Cursor of_range(std::string_view from, std::optional<std::string_view> to, streams::Order order);
  static Cursor of_prefix(std::string_view prefix, streams::Order order);
  /// By segment, key, time and tail. It leaves out what has expired.
  static Cursor of_times(const StoreLayout& layout, StoreTimes times, TimeQuery query, streams::Order order);

  /// Leaves out what the scan would visit before this storage key.
  void skip_to(std::string_view key);

  /// Valid until the next call to the store.
  std::optional<StoredEntry> next(const ByteReader& store);

 private:
  struct Span {
    std::string from{};
    std::optional<std::string> end{};
  };

  explicit Cursor(streams::Order order) : order_(order) {}
  bool accepts(std::string_view storage_key) const;

  /// The last is visited first.
  std::vector<Span> spans_;
  streams::Order order_;
  StoreLayout layout_{};
  TimeQuery times_{};
  /// What follows the segment in the storage keys that are wanted, if the spans do not see to that.
  std::string key_part_;
};

}  // namespace weir::detail
