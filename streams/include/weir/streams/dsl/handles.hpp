#pragma once

#include <string>

#include <weir/streams/serde.hpp>

// Streams and tables are cheap handles into a Builder; using one twice makes a branch. Each task gets its own copy of
// a function that is passed to an operator. An operator's `name` names its node. As in Java, what has no name is
// numbered in the order of the calls, and those numbers are part of the names of internal topics.
//
// A handle keeps its Builder's graph alive, so it may outlive the Builder. Giving an operator a handle from another
// Builder is an `invalid_topology` error.

namespace weir::streams {

template <class K, class V>
class Stream;
template <class K, class V>
class Split;
template <class K, class V>
class Table;
template <class K, class V>
class GlobalTable;
template <class K, class V>
class GroupedStream;
template <class K, class A>
class CogroupedStream;
template <class K, class V>
class GroupedTable;
template <class K, class V, class Windows>
class WindowedStream;
template <class K, class A, class Windows>
class WindowedCogroupedStream;

/// How a stream or table is grouped. The serdes are those of the repartition topic, if one is needed.
template <class K, class V>
struct Grouped {
  /// Names the repartition topic. Empty takes the name of the aggregation's store.
  std::string name{};
  AnySerde<K> key_serde{detail::if_any};
  AnySerde<V> value_serde{detail::if_any};
};

/// An aggregator or reducer that updates in place may return this instead of nothing.
enum class RowAction {
  keep,
  /// Deletes the row, so that the key's next record starts afresh.
  erase,
};

}  // namespace weir::streams
