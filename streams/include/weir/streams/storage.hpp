#pragma once

#include <functional>
#include <memory>
#include <utility>

namespace weir::streams {

// In <weir/streams/custom_store.hpp>.
class CustomStore;
struct StoreLocation;

/// Where a store keeps its committed entries.
class Storage {
 public:
  enum class Kind { on_disk, rocksdb, in_memory, custom };
  using Supplier = std::function<std::unique_ptr<CustomStore>(const StoreLocation&)>;

  /// Under `state.dir`, in the engine that suits the store: a log with a hash index if it is read by key, and RocksDB
  /// if it is scanned. This is the default.
  static Storage on_disk() { return {Kind::on_disk, {}}; }
  /// Under `state.dir`, always in RocksDB. It suits a key-value store that a processor mostly scans.
  static Storage rocksdb() { return {Kind::rocksdb, {}}; }
  /// Restored from its changelog whenever the process starts.
  static Storage in_memory() { return {Kind::in_memory, {}}; }
  /// In a store of your own. `supplier` opens one for each task that comes to this instance. It runs on Weir's threads,
  /// maybe on several at once, and may throw.
  static Storage custom(Supplier supplier) { return {Kind::custom, std::move(supplier)}; }

  Kind kind() const { return kind_; }
  /// Empty unless the kind is `custom`.
  const Supplier& supplier() const { return supplier_; }

 private:
  Storage(Kind kind, Supplier supplier) : kind_(kind), supplier_(std::move(supplier)) {}

  Kind kind_;
  Supplier supplier_;
};

}  // namespace weir::streams
