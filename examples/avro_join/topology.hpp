#pragma once

#include <string>

#include <weir/schema_registry/client.hpp>
#include <weir/streams/topology.hpp>

namespace avro_join {

struct Topics {
  std::string orders;
  std::string customers;
  std::string invoices;
};

/// Writes an invoice for each order. Values are Avro, and the key of a customer or an invoice is the customer's id.
weir::streams::Topology make_topology(const Topics& topics, const weir::schema_registry::Client& registry);

}  // namespace avro_join
