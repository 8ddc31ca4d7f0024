#pragma once

#include <utility>

namespace weir::streams {

/// Where a store keeps its committed entries.
class Storage {
 public:
  enum class Kind { rocksdb, in_memory };

  /// On disk, under `state.dir`. This is the default.
  static Storage rocksdb() { return Storage(Kind::rocksdb); }
  /// Restored from its changelog whenever the process starts.
  static Storage in_memory() { return Storage(Kind::in_memory); }

  Kind kind() const { return kind_; }

 private:
  explicit Storage(Kind kind) : kind_(kind) {}

  Kind kind_;
};

}  // namespace weir::streams
