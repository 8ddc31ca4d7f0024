// Joins each order with its customer, exactly once, and answers over HTTP what each customer has spent.
//
//     order_enrichment -b localhost:9092 --orders orders --customers customers --enriched enriched-orders
//     curl -L 'http://127.0.0.1:8080/spending?customer=c1'
//     curl http://127.0.0.1:8080/metrics
//
//     customers:  c1  {"name":"Ada","country":"UK"}
//     orders:         {"id":"o1","customer_id":"c1","cents":250}
//     enriched:   c1  {"order":{"id":"o1",...},"customer":{"name":"Ada","country":"UK"}}
//     the query:      {"orders":1,"cents":250}
//
// Read the output with `isolation.level=read_committed`. Start it again with another --port, and the two processes
// share the work; each redirects a query for a customer that the other has.

#include <cstdint>
#include <stop_token>
#include <string>

#include <weir/streams/application.hpp>

#include "examples/order_enrichment/http_server.hpp"
#include "examples/order_enrichment/topology.hpp"
#include "tools/cli/program/simple_program.hpp"

namespace ws = weir::streams;

int main(int argc, char** argv) {
  // -X overrides these.
  weir::Properties properties{
      {"application.id", "order-enrichment"}, {"processing.guarantee", "exactly_once_v2"}, {"log.level", "info"}};
  order_enrichment::Topics topics;
  std::string host = "127.0.0.1";
  std::uint16_t port = 8080;

  const weir::program::Usage usage{"order_enrichment",
                                   "Joins orders with their customers, and serves each customer's spending.",
                                   {{"--orders", &topics.orders, "The topic with the orders"},
                                    {"--customers", &topics.customers, "The topic with the customers, by id"},
                                    {"--enriched", &topics.enriched, "The topic for the enriched orders"},
                                    {"--host", &host, "Where to listen for queries"},
                                    {"--port", &port, "The port for queries"}}};

  return weir::program::run(usage, properties, argc, argv, [&](std::stop_token stop) {
    auto config = ws::Config::from_properties(properties).value();
    if (config.application_server.empty()) config.application_server = host + ":" + std::to_string(port);
    auto application = ws::Application::open(order_enrichment::make_topology(topics), config).value();
    const order_enrichment::HttpServer server(application, host, port);
    application.run(stop).value();
  });
}
