#include <chrono>
#include <string>

#include <weir/streams.hpp>
#include <weir/streams/simulation.hpp>

#include "tests/support/catch.hpp"

namespace weir::streams {
namespace {

TEST_CASE("a commit that arrives after its sender has given up moves no offset back for good") {
  using namespace std::chrono_literals;
  SimulationOptions options{.instances = 1, .partitions = 1, .backlog = true, .compare = false, .quiet_time = 500ms};
  options.faults = {.count = 3, .longest = 10s, .kinds = {testing::Fault::late_request}};
  options.config.processing_guarantee =
      GENERATE(ProcessingGuarantee::exactly_once_v2, ProcessingGuarantee::at_least_once);
  // The member stays in its generation when a request times out.
  options.config.consumer.session_timeout = 45s;
  options.config.client.request_timeout = 700ms;
  Builder builder;
  builder.stream<std::string, std::string>("in").to("out");

  int held_commits = 0;
  for (options.seed = 1; options.seed <= 60; ++options.seed) {
    Simulation simulation(builder.build(), options);
    for (int run = 0; run < 2; ++run) {
      for (int i = 0; i < 3; ++i) simulation.input<std::string, std::string>("in").pipe("key", "value");
      // It fails if the committed offset stays behind.
      simulation.run();
    }
    held_commits += simulation.trace().find("'s OffsetCommit is held up") != std::string::npos ? 1 : 0;
  }
  CHECK(held_commits >= 3);
}

}  // namespace
}  // namespace weir::streams
