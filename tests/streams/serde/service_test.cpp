#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include <weir/streams.hpp>
#include <weir/streams/simulation.hpp>
#include <weir/streams/testing.hpp>

#include "tests/support/catch.hpp"

namespace weir::streams {
namespace {

/// Writes a text after an id, and reads any id. It fails as often as `failures` says after each hundredth call.
struct ServedSerde {
  struct Service {
    ErrorCode code = ErrorCode::service_unavailable;
    int failures = 0;
    int calls = 0;
    int failures_left = 0;
    int failed = 0;
  };

  char id = 'A';
  std::shared_ptr<Service> service = std::make_shared<Service>();

  Result<void> ask() const {
    if (service->failures_left == 0 && service->calls++ % 100 == 0) service->failures_left = service->failures + 1;
    if (service->failures_left == 0 || --service->failures_left == 0) return {};
    ++service->failed;
    return Error(service->code, "the service is away");
  }

  void serialize(const std::string& text, std::string& out, const SerdeContext& /*context*/) const {
    out += id;
    ask().value();
    out += text;
  }

  Result<void> deserialize(std::string_view bytes, std::string& text, const SerdeContext& /*context*/) const {
    text = bytes.substr(1);
    return ask();
  }
};

Config skipping_all() {
  Config config;
  config.deserialization_exception_handler = Handling::skip;
  config.processing_exception_handler = Handling::skip;
  config.production_exception_handler = Handling::skip;
  return config;
}

Topology served_counts(const ServedSerde& serde) {
  Builder builder;
  builder.stream<std::string, std::string>("words", {.value_serde = serde})
      .group_by([](const std::string& /*key*/, const std::string& word) { return word; }, {.key_serde = serde})
      .count({.name = "tally"})
      .to_stream()
      .to("counts");
  return builder.build();
}

TEST_CASE("an application waits out the outages of a serde's service, even beyond its transaction's timeout") {
  const ServedSerde serde;
  serde.service->failures = GENERATE(2, 40);
  Simulation simulation(served_counts(serde),
                        {.config = skipping_all(), .instances = 2, .faults = {.count = 0}, .compare = false});
  auto words = simulation.input<std::string, std::string>("words", {}, ServedSerde());
  for (int i = 0; i < 60; ++i) words.pipe(std::to_string(i), i % 3 == 0 ? "fizz" : "other");
  simulation.run();
  CHECK(serde.service->failed >= 3 * serde.service->failures);
  CHECK(simulation.output<std::string, std::int64_t>("counts", ServedSerde()).read_table() ==
        std::map<std::string, std::int64_t>{{"fizz", 20}, {"other", 40}});
  CHECK_THAT(simulation.trace(), test::mentions("waits for a service"));
}

TEST_CASE("no handler may skip a record for the failure of a service") {
  const ServedSerde serde;
  serde.service->code = GENERATE(ErrorCode::service_unavailable, ErrorCode::service_refused);
  serde.service->failures = 1;
  // Each call in turn is the one that fails: the source's, those of the repartition, the store's and the sink's.
  serde.service->calls = 100 - GENERATE(range(0, 7));
  TestDriver driver(served_counts(serde), {.config = skipping_all()});
  CHECK_THROWS_WITH((driver.input<std::string, std::string>("words", {}, ServedSerde()).pipe("key", "word")),
                    test::mentions("the service is away") && !test::mentions("reset"));
}

TEST_CASE("a join is refused if an input has the same keys under another id, and works after a repartition") {
  const bool repartitions = GENERATE(false, true);
  const ServedSerde own;
  const ServedSerde foreign{.id = 'B'};
  Builder builder;
  auto stream = builder.stream<std::string, std::string>("events", {.key_serde = own});
  if (repartitions) stream = stream.repartition();
  stream
      .join(builder.table<std::string, std::string>("rows", {.key_serde = own}),
            [](const std::string& event, const std::string& row) { return event + row; })
      .to("joined");
  Simulation simulation(builder.build(), {.instances = 1, .faults = {.count = 0}, .backlog = true, .compare = false});
  for (int i = 0; i < 40; ++i) {
    simulation.input<std::string, std::string>("rows", own).pipe(std::to_string(i), "row", 1);
    simulation.input<std::string, std::string>("events", foreign).pipe(std::to_string(i), "event", 2);
  }
  if (repartitions) {
    simulation.run();
    CHECK(simulation.output<std::string, std::string>("joined", own).read_values().size() == 40);
  } else {
    CHECK_THROWS_WITH(simulation.run(), test::mentions("another schema's id") && test::mentions("stream of events"));
  }
}

}  // namespace
}  // namespace weir::streams
