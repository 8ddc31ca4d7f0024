#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weir::detail {

class CacheTable;

/// The memory that the caches of one thread share.
class CacheBudget {
 public:
  /// With no bytes, every write goes through at once.
  explicit CacheBudget(std::size_t limit) : limit_(limit) {}
  CacheBudget(const CacheBudget&) = delete;
  CacheBudget& operator=(const CacheBudget&) = delete;

  std::size_t limit() const { return limit_; }
  std::size_t used() const { return used_; }
  /// Reads of a key that a cache has answered, and those that went to the layer below.
  std::uint64_t hits() const { return hits_; }
  std::uint64_t misses() const { return misses_; }
  /// A limit must not change from or to 0 while there are caches.
  void set_limit(std::size_t limit) { limit_ = limit; }

  /// Evicts entries until the rest fit, which may forward records. Only this frees an entry, and it is called only
  /// between records, so an entry keeps its address for as long as any processor runs.
  void enforce() {
    if (used_ > limit_) shrink();
  }

 private:
  friend CacheTable;
  void shrink();

  std::size_t limit_;
  std::size_t used_ = 0;
  std::uint64_t hits_ = 0;
  std::uint64_t misses_ = 0;
  /// The caches that have entries.
  std::vector<CacheTable*> occupied_;
};

}  // namespace weir::detail
