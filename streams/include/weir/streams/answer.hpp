#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/streams/scan.hpp>

namespace weir::streams {

enum class Availability {
  local,      ///< This instance has answered.
  remote,     ///< Another instance runs the task.
  restoring,  ///< The task is starting here, or nobody is known to run it. Ask again.
};

/// Where one partition of a store is.
struct Location {
  Availability availability = Availability::restoring;
  /// -1 for a global store, and while the instance does not know the partitions yet.
  std::int32_t partition = -1;
  /// If it is remote: that instance's `application.server`, which is empty if it has none.
  std::string application_server{};

  friend bool operator==(const Location&, const Location&) = default;
};

/// The result of a query for one key. Look at `location` first.
template <class V>
struct Answer {
  Location location{};
  /// Empty if the store has no such entry, and also if the location is not local.
  std::optional<V> value{};
  Timestamp timestamp = no_timestamp;
};

/// Which part of a scan's results to return.
struct PageOptions {
  /// At least 1.
  std::size_t limit = 1'000;
  Order order = Order::ascending;
  /// The `next` of the page before.
  std::string after{};
  /// Empty takes the key's partition if the scan is for one key, and otherwise all partitions.
  std::optional<std::int32_t> partition{};
};

/// One part of a scan's results. It owns its entries.
template <class K, class V>
struct Page {
  /// Those of all local partitions, merged in order.
  std::vector<Entry<K, V>> entries{};
  /// The partitions that were not read, because they are remote or restoring.
  std::vector<Location> missing{};
  /// Empty on the last page. It is ASCII and safe in a URL, and means the same to every instance.
  std::string next{};
};

/// Gives the partition of a key, for a store whose input is not placed by Java's hash of the serialized key. Several
/// threads may call it at once.
template <class K>
using KeyPartitioner = std::function<std::int32_t(const K& key, std::int32_t partition_count)>;

}  // namespace weir::streams
