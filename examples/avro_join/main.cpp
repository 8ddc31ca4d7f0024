// Joins an Avro topic of orders with one of customers, exactly once, and writes an invoice for each order.
//
//     avro_join -F client.properties --orders orders --customers customers --invoices invoices
//
// That one file configures both Kafka and the Schema Registry, with their logins if they have any:
//
//     bootstrap.servers=localhost:9092
//     schema.registry.url=http://localhost:8081
//
// The build generates the structs from schemas/. The input may have any version of those schemas that Avro can
// resolve, and the invoice's schema is registered when the first one is written.

#include <stop_token>

#include <weir/schema_registry.hpp>
#include <weir/streams/application.hpp>

#include "examples/avro_join/topology.hpp"
#include "tools/cli/program/simple_program.hpp"

namespace sr = weir::schema_registry;
namespace ws = weir::streams;

int main(int argc, char** argv) {
  // -F and -X override these.
  weir::Properties properties{
      {"application.id", "avro-join"}, {"processing.guarantee", "exactly_once_v2"}, {"log.level", "info"}};
  avro_join::Topics topics;

  const weir::program::Usage usage{"avro_join",
                                   "Joins orders with their customers, all in Avro.",
                                   {{"--orders", &topics.orders, "The topic with the orders"},
                                    {"--customers", &topics.customers, "The topic with the customers, by id"},
                                    {"--invoices", &topics.invoices, "The topic for the invoices"}}};

  return weir::program::run(usage, properties, argc, argv, [&](std::stop_token stop) {
    const auto registry = sr::Client::open(sr::Config::from_properties(properties).value()).value();
    const auto config = ws::Config::from_properties(properties).value();
    ws::Application::open(avro_join::make_topology(topics, registry), config).value().run(stop).value();
  });
}
