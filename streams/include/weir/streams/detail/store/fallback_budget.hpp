#pragma once

#include <cstddef>
#include <memory>

#include <weir/streams/detail/store/store_spec.hpp>

namespace weir::detail {

/// Gives a store a small cache even where the application has turned its caches off. It must outlive that cache.
class FallbackBudget {
 public:
  FallbackBudget(CacheBudget& shared, std::size_t bytes);
  ~FallbackBudget();

  /// The thread's budget, unless that is 0.
  CacheBudget& get() const { return own_ ? *own_ : shared_; }
  /// Evicts what exceeds a budget of its own. No row of the cache may be in use.
  void enforce();

 private:
  CacheBudget& shared_;
  std::unique_ptr<CacheBudget> own_;
};

}  // namespace weir::detail
