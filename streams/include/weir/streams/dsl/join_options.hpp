#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include <weir/streams/answer.hpp>
#include <weir/streams/grace.hpp>
#include <weir/streams/serde.hpp>
#include <weir/streams/storage.hpp>

namespace weir::streams {

/// A left record at time `t` matches the right records from `t - before` to `t + after`, both included. One of the
/// two may be negative, but not their sum.
struct JoinWindows {
  std::chrono::milliseconds before{};
  std::chrono::milliseconds after{};
  /// How much longer a record waits for partners that come out of order.
  Grace grace;

  /// Matches records that are at most `difference` apart.
  static JoinWindows within(std::chrono::milliseconds difference, Grace grace) {
    return {difference, difference, grace};
  }

  /// Fails to compile, and says why.
  template <bool Chosen = false>
  static JoinWindows within(std::chrono::milliseconds difference) {
    static_assert(Chosen,
                  "a window needs a grace period: say how far out of order a record may come, as in "
                  "JoinWindows::within(10s, 5s); with 0s, a window closes as soon as time has passed it");
    return {difference, difference, difference};
  }
};

/// The stores of a join of two streams, and its repartition topics if it needs any. Serdes that are not chosen here
/// are inherited.
template <class K, class Left, class Right>
struct StreamJoined {
  /// Starts the names of the nodes and repartition topics.
  std::string name{};
  /// Starts the names of the stores, and so those of their changelogs.
  std::string store_name{};
  AnySerde<K> key_serde{detail::if_any};
  AnySerde<Left> value_serde{detail::if_any};
  AnySerde<Right> other_value_serde{detail::if_any};
  // These are as in `Materialized`.
  Storage storage = Storage::on_disk();
  bool logging = true;
  std::map<std::string, std::string> changelog_configs{};
  /// For a left or outer join. Once neither stream has had a record for this long, stream time follows the wall clock
  /// until the unmatched records have come out. See `FinalResults::idle_timeout`.
  std::optional<std::chrono::milliseconds> idle_timeout{};
};

/// How a stream joins a table. The serdes are those of the stream's repartition topic, if it needs one.
template <class K, class V>
struct Joined {
  /// Names the node and the repartition topic.
  std::string name{};
  AnySerde<K> key_serde{detail::if_any};
  AnySerde<V> value_serde{detail::if_any};
};

/// How a table joins another by a foreign key.
template <class K, class ForeignKey>
struct TableJoined {
  /// Starts the names of the nodes, of the two internal topics and of the store of subscriptions.
  std::string name{};
  /// Empty sends each answer to the partition that asked for it.
  KeyPartitioner<K> partitioner{};
  /// Needed if the other table is not partitioned by the hash of its keys.
  KeyPartitioner<ForeignKey> other_partitioner{};
};

}  // namespace weir::streams
