#pragma once

#include <cstdint>
#include <string>

#include <weir/streams/topology.hpp>

namespace order_enrichment {

struct Topics {
  std::string orders{};
  std::string customers{};
  std::string enriched{};
};

/// What one customer has ordered so far.
struct Spending {
  std::int64_t orders = 0;
  std::int64_t cents = 0;
};

std::string to_json(const Spending& spending);

/// Holds a `Spending` under each customer id.
inline constexpr const char* spending_store = "spending";

/// Adds its customer to each order, and sums each customer's orders.
weir::streams::Topology make_topology(const Topics& topics);

}  // namespace order_enrichment
