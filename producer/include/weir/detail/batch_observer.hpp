#pragma once

#include <cstdint>

#include <weir/producer.hpp>

namespace weir::detail {

/// Hears of deliveries a batch at a time, where and when a `DeliveryCallback` would. A batch holds only records that
/// have the same observer.
class BatchObserver {
 public:
  /// `first` has no timestamp. The other records share its outcome, and their offsets follow its own if it has one.
  virtual void on_delivery(const Delivery& first, std::int32_t record_count) = 0;

 protected:
  ~BatchObserver() = default;
};

}  // namespace weir::detail
