#include "examples/order_enrichment/topology.hpp"

#include <optional>

#include <weir/streams.hpp>
#include <weir/streams/json.hpp>

namespace order_enrichment {

namespace ws = weir::streams;

WEIR_JSON_SERDE(Spending, orders, cents);

namespace {

struct Order {
  std::string id;
  std::string customer_id;
  std::int32_t cents = 0;
};
WEIR_JSON_SERDE(Order, id, customer_id, cents);

struct Customer {
  std::string name;
  std::string country;
};
WEIR_JSON_SERDE(Customer, name, country);

struct EnrichedOrder {
  Order order;
  /// Null if the customer was not known, so that no order is lost.
  std::optional<Customer> customer;
};
WEIR_JSON_SERDE(EnrichedOrder, order, customer);

EnrichedOrder enrich(const Order& order, const std::optional<Customer>& customer) { return {order, customer}; }

void add_order(const std::string& /*customer_id*/, const Order& order, Spending& spending) {
  ++spending.orders;
  spending.cents += order.cents;
}

}  // namespace

std::string to_json(const Spending& spending) {
  std::string json;
  ws::Serde<Spending>::serialize(spending, json);
  return json;
}

ws::Topology make_topology(const Topics& topics) {
  ws::Builder builder;
  const auto customers = builder.table<std::string, Customer>(topics.customers, {}, {.name = "customers"});
  // One repartition serves both the join and the sums.
  const auto orders = builder.stream<ws::Ignored, Order>(topics.orders)
                          .select_key([](const auto&, const Order& order) { return order.customer_id; })
                          .repartition({}, "by-customer");
  orders.left_join(customers, enrich).to(topics.enriched);
  orders.group_by_key().aggregate(Spending{}, add_order, {.name = spending_store});
  return builder.build();
}

}  // namespace order_enrichment
