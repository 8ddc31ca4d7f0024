// Turns trades into one-minute price bars, and writes each bar once, when it is final.
//
//     price_bars -b localhost:9092 --trades trades --bars bars
//
//     in:   ACME  {"time":1700000041000,"price":10.5,"size":100}
//     out:  ACME  {"start":1700000040000,"open":10.5,"high":10.5,"low":10.5,"close":10.5,"volume":100,...}
//
// A bar is final once its partition has seen a trade five seconds past its end, and later trades for it are dropped.
// After ten seconds without a trade, the wall clock takes over, so the last bar of the day comes out too.

#include <stop_token>
#include <string>

#include <weir/streams/application.hpp>

#include "examples/price_bars/topology.hpp"
#include "tools/cli/program/simple_program.hpp"

namespace ws = weir::streams;

int main(int argc, char** argv) {
  // -X overrides these.
  weir::Properties properties{{"application.id", "price-bars"}, {"log.level", "info"}};
  std::string trades;
  std::string bars;

  const weir::program::Usage usage{
      "price_bars",
      "Turns trades into one-minute price bars.",
      {{"--trades", &trades, "The topic with the trades"}, {"--bars", &bars, "The topic for the bars"}}};

  return weir::program::run(usage, properties, argc, argv, [&](std::stop_token stop) {
    const auto config = ws::Config::from_properties(properties).value();
    ws::Application::open(price_bars::make_topology(trades, bars), config).value().run(stop).value();
  });
}
