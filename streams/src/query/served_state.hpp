#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "client/src/time.hpp"
#include "streams/src/query/read_write_lock.hpp"
#include "streams/src/state/committed_store.hpp"

namespace weir::streams {

/// What queries may see of one active task, or of the global stores. Thread-safe.
class ServedState {
 public:
  using Stores = std::map<std::string, const CommittedStore*>;
  /// Gets a store's bytes and its highest time.
  using Reader = std::function<void(const detail::ByteReader&, detail::StoreTimes)>;

  /// The stores must stay open until `withdraw()`.
  void serve(Stores stores);
  /// Returns once no query is reading.
  void withdraw() { serve({}); }

  /// Keeps queries out while several stores take a commit.
  [[nodiscard]] std::unique_lock<ReadWriteLock> hold_queries() { return std::unique_lock(lock_); }

  /// From then on the group may have given the task away without its thread knowing.
  void expire_at(client::Time deadline) { deadline_ = deadline; }

  /// Does ahead of a scan what would hold up commits in it. What the store throws passes through.
  void prepare_to_scan(const std::string& store) const;
  /// Returns false if the store is not served. What the store or `reader` throws passes through.
  bool read(const std::string& store, const Reader& reader) const;

 private:
  mutable ReadWriteLock lock_;
  Stores stores_;
  std::atomic<client::Time> deadline_ = client::never;
};

}  // namespace weir::streams
