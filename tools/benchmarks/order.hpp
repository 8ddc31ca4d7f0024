#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tools/benchmarks/purchase.hpp"

// The values of the Avro workloads. avro/order.avsc states the same.

namespace weir::bench {

/// What every record's frame has as the id of its schema.
inline constexpr std::int32_t order_schema_id = 1;

struct Order {
  Purchase purchase{};
  std::string recipient{};
  std::string email{};
  std::string street{};
  std::string city{};
  std::optional<std::string> coupon{};
  std::vector<std::int64_t> parcels{};
};

inline Order discounted(Order order) {
  order.purchase = discounted(std::move(order.purchase));
  return order;
}

/// The same at each call, with one for each of `sample_purchases()`.
std::vector<Order> sample_orders();

/// In Confluent's frame. It is written out here, so that neither client is its own judge.
std::string reference_bytes(const Order& order);

}  // namespace weir::bench
