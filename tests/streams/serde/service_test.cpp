#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/simulation.hpp>
#include <weir/streams/testing.hpp>

#include "tests/serde/labelled_serde.hpp"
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

TEST_CASE("a join by foreign key is not refused for keys that have their ids in headers") {
  const test::LabelledSerde labelled;
  Builder builder;
  builder.table<std::string, std::string>("left", {.key_serde = labelled})
      .foreign_key_join(
          builder.table<std::string, std::string>("right", {.key_serde = labelled}),
          [](const std::string& partner) { return partner; }, std::plus<std::string>())
      .to_stream()
      .to("joined");
  Simulation simulation(builder.build(), {.instances = 1, .faults = {.count = 0}, .compare = false});
  for (int i = 0; i < 40; ++i) {
    simulation.input<std::string, std::string>("right", labelled).pipe(std::to_string(i), "row");
    simulation.input<std::string, std::string>("left", labelled).pipe(std::to_string(i), std::to_string(39 - i));
  }
  simulation.run();
  CHECK(simulation.output<std::string, std::optional<std::string>>("joined", labelled).read_table().size() == 40);
}

TEST_CASE("a global table finds its rows whatever id their keys have, also after that of its lookups has changed") {
  struct ChangingId {
    std::shared_ptr<char> id = std::make_shared<char>('A');

    void serialize(const std::string& text, std::string& out, const SerdeContext& context) const {
      out += (context.is_lookup ? *id : '?') + text;
    }
    static Result<void> deserialize(std::string_view bytes, std::string& text, const SerdeContext& /*context*/) {
      text = bytes.substr(1);
      return {};
    }
  };
  const ChangingId serde;
  Builder builder;
  builder.stream<std::string, std::string>("events")
      .join(
          builder.global_table<std::string, std::string>("rows", {.key_serde = serde}),
          [](const std::string& key, const std::string& /*event*/) { return key; }, std::plus<std::string>())
      .to("joined");
  Simulation simulation(builder.build(), {.instances = 1, .faults = {.count = 0}, .compare = false});
  simulation.input<std::string, std::string>("rows", ServedSerde{.id = 'B'}).pipe("key", "row");
  simulation.run();
  const auto look_up = [&] {
    simulation.input<std::string, std::string>("events").pipe("key", "event ");
    simulation.run();
    return simulation.output<std::string, std::string>("joined").read_values();
  };
  CHECK(look_up() == std::vector<std::string>{"event row"});
  *serde.id = 'C';
  simulation.run({.count = 1, .kinds = {testing::Fault::rolling_deploy}});
  CHECK(look_up() == std::vector<std::string>{"event row"});
}

}  // namespace
}  // namespace weir::streams
