#include <memory>

#include <weir/streams/detail/store/fallback_budget.hpp>

#include "streams/src/state/cache_budget.hpp"

namespace weir::detail {

FallbackBudget::FallbackBudget(CacheBudget& shared, std::size_t bytes)
    : shared_(shared), own_(shared.limit() > 0 ? nullptr : std::make_unique<CacheBudget>(bytes)) {}

FallbackBudget::~FallbackBudget() = default;

void FallbackBudget::enforce() {
  if (own_) own_->enforce();
}

}  // namespace weir::detail
