#pragma once

#include <stdexcept>

#include <weir/schema_registry.hpp>

#include "tools/benchmarks/order.hpp"

namespace weir::bench {

WEIR_AVRO_RECORD(Purchase, "bench.Purchase", id, time, customer, product, country, quantity, price, discount, gift,
                 note);
WEIR_AVRO_RECORD(Order, "bench.Order", purchase, recipient, email, street, city, coupon, parcels);

/// Its registry is in memory, and has the schema under `order_schema_id`.
inline schema_registry::AvroSerde<Order> order_serde() {
  const auto registry = schema_registry::Client::open({.urls = {"mock://bench"}}).value();
  const schema_registry::Schema schema{.type = schema_registry::SchemaType::avro,
                                       .text = avro::schema_of<Order>().to_json()};
  if (registry.register_schema("orders-value", schema).value().id != order_schema_id) {
    throw std::runtime_error("the registry has given the schema another id");
  }
  return schema_registry::AvroSerde<Order>(registry);
}

}  // namespace weir::bench
