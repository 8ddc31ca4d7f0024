#include "examples/avro_join/topology.hpp"

#include <optional>

#include <weir/schema_registry.hpp>
#include <weir/streams.hpp>

// Generated from schemas/.
#include <shop.hpp>

namespace avro_join {
namespace {

namespace ws = weir::streams;
using shop::Customer;
using shop::Invoice;
using shop::Order;
using weir::schema_registry::AvroSerde;

/// Gold customers get a tenth off.
Invoice make_invoice(const Order& order, const std::optional<Customer>& customer) {
  Invoice invoice{.order = order, .customer = customer, .due = order.total};
  if (customer && customer->tier == shop::Tier::gold) invoice.due.unscaled -= order.total.unscaled / 10;
  return invoice;
}

}  // namespace

ws::Topology make_topology(const Topics& topics, const weir::schema_registry::Client& registry) {
  ws::Builder builder;
  const auto customers = builder.table<std::string, Customer>(
      topics.customers, {.value_serde = AvroSerde<Customer>(registry)}, {.name = "customers"});
  builder.stream<ws::Ignored, Order>(topics.orders, {.value_serde = AvroSerde<Order>(registry)})
      .select_key([](const auto&, const Order& order) { return order.customer_id; })
      .repartition({}, "by-customer")
      .left_join(customers, make_invoice)
      .to(topics.invoices, {.value_serde = AvroSerde<Invoice>(registry)});
  return builder.build();
}

}  // namespace avro_join
