#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <weir/streams.hpp>
#include <weir/streams/simulation.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::streams {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

Topology counts_by_value() {
  Builder builder;
  builder.stream<std::string, std::string>("words")
      .group_by([](const std::string& /*key*/, const std::string& word) { return word; })
      .count({.name = "tally"})
      .to_stream()
      .to("counts");
  return builder.build();
}

void pipe_words(Simulation& simulation, int count = 60) {
  auto words = simulation.input<std::string, std::string>("words");
  for (int i = 0; i < count; ++i) words.pipe(std::to_string(i), i % 3 == 0 ? "fizz" : "other");
}

TEST_CASE("a simulation gives exact results through its faults, run after run") {
  Simulation simulation(counts_by_value(), {.faults = {.count = 15}});
  auto counts = simulation.output<std::string, std::int64_t>("counts");
  pipe_words(simulation);
  simulation.run();
  CHECK(counts.read_table() == std::map<std::string, std::int64_t>{{"fizz", 20}, {"other", 40}});

  pipe_words(simulation, 1);
  simulation.run({.count = 2, .kinds = {testing::Fault::lost_disk}});
  CHECK(counts.read_pairs() == std::vector<std::pair<std::string, std::int64_t>>{{"fizz", 21}});
  std::int32_t faults = 0;
  for (const auto& [kind, count] : simulation.faults()) faults += count;
  CHECK(faults == 17);
  CHECK(simulation.dropped_records() == 0);
}

TEST_CASE("the same seed gives the same trace") {
  const auto trace_of = [](std::uint64_t seed) {
    Simulation simulation(counts_by_value(), {.seed = seed, .faults = {.count = 10}, .compare = false});
    pipe_words(simulation);
    simulation.run();
    return simulation.trace();
  };
  const std::string trace = trace_of(5);
  CHECK(trace_of(5) == trace);
  CHECK(trace_of(6).substr(7) != trace.substr(7));
}

TEST_CASE("a simulation finds state that a processor keeps outside its stores") {
  Builder builder;
  builder.stream<std::string, std::string>("words")
      .map_values([seen = std::make_shared<std::int64_t>()](const std::string& /*word*/) { return ++*seen; })
      .to("numbers");
  Simulation simulation(builder.build(), {.seed = 9, .faults = {.count = 3, .kinds = {testing::Fault::crash}}});
  pipe_words(simulation);
  CHECK_THROWS_WITH(simulation.run(), Contains("seed 9") && Contains("in the topic 'numbers'") && Contains("crashes"));
  CHECK_THROWS_WITH(simulation.run(), Contains("cannot go on"));
}

TEST_CASE("a simulation finds that at-least-once counts twice") {
  SimulationOptions options{.instances = 1, .faults = {.count = 20, .kinds = {testing::Fault::crash}}};
  options.config.processing_guarantee = ProcessingGuarantee::at_least_once;
  SECTION("by default") {
    Simulation simulation(counts_by_value(), options);
    pipe_words(simulation);
    CHECK_THROWS_WITH(simulation.run(), Contains("the last value of key") && Contains("without faults"));
  }
  SECTION("but not in a topic that is left out") {
    options.comparisons["counts"] = Comparison::none;
    Simulation simulation(counts_by_value(), options);
    pipe_words(simulation);
    simulation.run();
    CHECK(simulation.output<std::string, std::int64_t>("counts").read_table().at("other") > 40);
  }
}

TEST_CASE("what only the caches make differ is no failure") {
  Builder builder;
  builder.table<std::string, std::string>("words")
      .group_by([](const std::string& /*key*/, const std::string& word) { return std::pair(word, word); })
      .count()
      .to_stream()
      .to("counts");
  const Topology topology = builder.build();
  // Whether they differ depends on where a seed's commits fall. No seed may fail.
  bool has_differed = false;
  for (std::uint64_t seed = 1; seed <= 20 && !has_differed; ++seed) {
    Simulation simulation(topology, {.seed = seed, .faults = {.count = 5}});
    for (int i = 0; i < 20; ++i) simulation.input<std::string, std::string>("words").pipe("key", std::to_string(i));
    simulation.run();
    has_differed = simulation.trace().find("only the caches make a difference in 'counts'") != std::string::npos;
  }
  CHECK(has_differed);
}

TEST_CASE("a join with a table goes by the order of piping, and finds a global table loaded") {
  Builder builder;
  const auto both = [](const std::string& left, const std::string& right) { return left + right; };
  const auto same_key = [](const std::string& key, const std::string& /*value*/) { return key; };
  builder.stream<std::string, std::string>("words")
      .join(builder.table<std::string, std::string>("rows"), both)
      .join(builder.global_table<std::string, std::string>("marks"), same_key, both)
      .to("joined");
  Simulation simulation(builder.build(), {.faults = {.count = 8}});
  for (const std::string mark : {"!", "?"}) {
    std::vector<std::string> expected;
    for (int i = 0; i < 20; ++i) {
      simulation.input<std::string, std::string>("rows").pipe("key", std::to_string(i));
      simulation.input<std::string, std::string>("words").pipe("key", "row ");
      expected.push_back("row " + std::to_string(i) + mark);
    }
    simulation.input<std::string, std::string>("marks").pipe("key", mark);
    simulation.run();
    CHECK(simulation.output<std::string, std::string>("joined").read_values() == expected);
  }
}

TEST_CASE("a punctuator by stream time fires right after the record that makes it due") {
  struct Ticker : Processor<std::string, std::string, std::string, std::int64_t> {
    void init() override {
      context().schedule(10ms, PunctuationType::stream_time, [this](Timestamp now) { forward({"tick", now, now}); });
    }
    void process(const Record<std::string, std::string>& /*record*/) override {}
  };
  Topology topology;
  const auto source = topology.add_source<std::string, std::string>("source", {"words"});
  topology.add_sink("sink", "ticks",
                    {topology.add_processor("ticker", [] { return std::make_unique<Ticker>(); }, {source})});
  Simulation simulation(topology, {.instances = 1, .partitions = 1, .faults = {.count = 0}, .compare = false});
  std::vector<std::int64_t> expected;
  for (Timestamp time = 0; time < 200; ++time) {
    simulation.input<std::string, std::string>("words").pipe("key", "word", time);
    if (time % 10 == 0) expected.push_back(time);
  }
  simulation.run();
  CHECK(simulation.output<std::string, std::int64_t>("ticks").read_values() == expected);
}

TEST_CASE("an instance that fails ends the simulation with its error") {
  Builder builder;
  builder.stream<std::string, std::int64_t>("words").to("numbers");
  Simulation simulation(builder.build());
  pipe_words(simulation);
  CHECK_THROWS_WITH(simulation.run(),
                    Contains("instance 1 stopped with an error") && Contains("DESERIALIZATION_FAILED"));
}

TEST_CASE("a config from production reaches neither its brokers nor its disk") {
  const test::TemporaryDirectory directory;
  SimulationOptions options{.faults = {.count = 3}, .compare = false};
  options.config.client.bootstrap_servers = {"127.0.0.1:1"};
  options.config.client.security_protocol = SecurityProtocol::ssl;
  options.config.client.ssl.truststore_location = directory.path() / "missing.pem";
  options.config.producer.client.bootstrap_servers = {"127.0.0.1:2"};
  options.config.state_dir = directory.path() / "state";
  Simulation simulation(counts_by_value(), options);
  pipe_words(simulation);
  simulation.run();
  CHECK(simulation.output<std::string, std::int64_t>("counts").read_table().at("fizz") == 20);
  CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE("a simulation refuses what makes no sense") {
  const Topology topology = counts_by_value();
  CHECK_THROWS_WITH(Simulation(topology, {.instances = 0}), Contains("1 to 100 instances"));
  CHECK_THROWS_WITH(Simulation(topology, {.partitions = 0}), Contains("0 partitions"));
  CHECK_THROWS_WITH(Simulation(topology, {.comparisons = {{"count", Comparison::none}}}), Contains("no output"));
  Simulation simulation(topology);
  CHECK_THROWS_WITH((simulation.input<std::string, std::string>("wrods").pipe("k", "v")), Contains("it reads words"));
  CHECK_THROWS_WITH((simulation.output<std::string, std::int64_t>("count").empty()), Contains("does not write"));
  CHECK_THROWS_WITH((simulation.output<std::string, std::int64_t>("counts").empty()), Contains("before it has run"));
}

}  // namespace
}  // namespace weir::streams
