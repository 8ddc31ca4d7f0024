#pragma once

#include <memory>
#include <string>
#include <utility>

#include <weir/streams/detail/operators/table_place.hpp>

namespace weir::detail {

template <class K, class V>
struct GlobalPlace {
  std::shared_ptr<Draft> draft{};
  /// It lists no stores, because a global store needs no connection.
  TableView<K, V> view{};
};

}  // namespace weir::detail

namespace weir::streams {

/// A table of which every instance of the application holds all partitions, for streams to join.
template <class K, class V>
class GlobalTable {
 public:
  GlobalTable(std::shared_ptr<detail::Draft> draft, std::string store)
      : at_{std::move(draft), {.open = detail::store_view<K, V>(store).open}}, store_(std::move(store)) {}

  /// By this name, any processor may read the table's store.
  const std::string& store_name() const { return store_; }

 private:
  friend const detail::GlobalPlace<K, V>& place_of(const GlobalTable& table) { return table.at_; }

  detail::GlobalPlace<K, V> at_;
  std::string store_;
};

}  // namespace weir::streams
