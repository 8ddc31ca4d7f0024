#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/simulation.hpp>

#include "tests/support/catch.hpp"

namespace weir::streams {
namespace {

TEST_CASE("a broker that is cut off makes no record of a join late") {
  using namespace std::chrono_literals;
  const bool is_left_repartitioned = GENERATE(false, true);
  Builder builder;
  auto lefts = builder.stream<std::string, std::int64_t>("lefts");
  if (is_left_repartitioned) lefts = lefts.repartition();
  lefts
      .outer_join(
          builder.stream<std::string, std::int64_t>("rights"),
          [](const auto& left, const auto& right) { return std::int64_t{left && right ? 2 : 1}; },
          JoinWindows::within(1ms, 0ms))
      .to("pairs");
  Simulation simulation(builder.build(), {.instances = 1,
                                          .partitions = 2,
                                          .faults = {.count = 25, .kinds = {testing::Fault::partition}},
                                          .compare = false});
  constexpr std::int64_t pairs = 200;
  for (std::int64_t i = 0; i < pairs; ++i) {
    for (const char* topic : {"lefts", "rights"}) {
      simulation.input<std::string, std::int64_t>(topic).pipe(std::to_string(i), i, 10 * i);
    }
  }
  simulation.run();
  CHECK(simulation.dropped_records() == 0);
  CHECK(simulation.output<std::string, std::int64_t>("pairs").read_values() == std::vector<std::int64_t>(pairs, 2));
}

}  // namespace
}  // namespace weir::streams
