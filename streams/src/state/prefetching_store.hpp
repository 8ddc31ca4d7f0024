#pragma once

#include <span>
#include <string_view>

#include <weir/streams/detail/store/byte_store.hpp>

namespace weir::detail {

class CacheTable;

/// Bytes that gain by hearing of keys ahead of time, up to `prefetch_group` at once. A cache that is put on top of them
/// makes itself known, and passes on what it cannot answer.
class PrefetchingStore : public ByteStore {
 public:
  virtual void on_cached_by(const CacheTable& cache) = 0;
  virtual void expect_reads(std::span<const std::string_view> keys) const = 0;
  virtual void expect_writes(std::span<const std::string_view> keys) const = 0;
};

}  // namespace weir::detail
