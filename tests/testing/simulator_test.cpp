#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <string>

#include <weir/consumer.hpp>
#include <weir/testing.hpp>

#include "tests/support/catch.hpp"

namespace weir::testing {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;

void send_for_ever(const ClientConfig& config, const std::stop_token& stop) {
  auto producer = Producer::open({.client = config}).value();
  while (!stop.stop_requested()) {
    producer.send({.topic = "events", .value = to_string(Uuid::random())}).value();
    sleep_for(200ms, stop);
  }
}

std::string trace_of(std::uint64_t seed) {
  Simulator simulator({.seed = seed, .trace_requests = true});
  simulator.cluster().create_topic("events", 2).value();
  simulator.add_process("sender", [&](const std::stop_token& stop) { send_for_ever(simulator.client_config(), stop); });
  CHECK(simulator.inject({.count = 10}) == 10);
  simulator.stop_processes();
  return simulator.trace();
}

TEST_CASE("clients that the test opens itself work in virtual time") {
  Simulator simulator({.wall_clock_time = 1'000});
  const auto start = now();
  auto producer = Producer::open({.client = simulator.client_config()}).value();
  auto consumer = Consumer::open({.client = simulator.client_config()}).value();
  simulator.cluster().create_topic("events").value();
  sleep_for(2h);
  producer.send({.topic = "events", .value = "one"}).value();
  producer.flush().value();
  consumer.assign({{"events", 0}}).value();
  consumer.seek({"events", 0}, 0).value();

  // A loop that never blocks lets time pass too.
  Records records;
  while (records.empty()) records = consumer.poll(0ms).value();
  CHECK(records[0].value == "one");
  CHECK(records[0].timestamp / 1'000 == 7'201);
  CHECK(now() - start >= 2h);
}

TEST_CASE("a seed decides the whole trace") {
  const std::string trace = trace_of(1);
  CHECK_THAT(trace, Contains("sender sends Produce"));
  CHECK(trace_of(1) == trace);
  CHECK(trace_of(2).substr(7) != trace.substr(7));
}

TEST_CASE("each kind of fault hits, and a process comes back from it") {
  const auto kind = GENERATE(Fault::crash, Fault::power_loss, Fault::lost_disk, Fault::freeze, Fault::partition,
                             Fault::lost_reply, Fault::late_reply, Fault::late_request, Fault::leader_move,
                             Fault::coordinator_move, Fault::broker_restart, Fault::rolling_deploy);
  CAPTURE(to_string(kind));
  int starts = 0;
  int crashes = 0;
  Simulator simulator;
  simulator.cluster().create_topic("events", 4).value();
  simulator.add_process("sender", [&](const std::stop_token& stop) {
    ++starts;
    send_for_ever(simulator.client_config(), stop);
    crashes += has_crashed() ? 1 : 0;
  });
  sleep_for(1s);
  CHECK(simulator.inject({.count = 3, .kinds = {kind}}) == 3);
  const auto count = [&] { return simulator.cluster().read("events").value().size(); };
  const std::size_t before = count();
  simulator.run_until("more is written", [&] { return count() > before; });
  simulator.stop_processes();

  const bool is_crash = kind == Fault::crash || kind == Fault::power_loss || kind == Fault::lost_disk;
  CHECK(starts == (is_crash || kind == Fault::rolling_deploy ? 4 : 1));
  CHECK(crashes == (is_crash ? 3 : 0));
}

TEST_CASE("a frozen process finds that time has jumped") {
  std::chrono::steady_clock::duration longest_step{};
  Simulator simulator;
  simulator.add_process("ticker", [&](const std::stop_token& stop) {
    for (auto last = now(); !stop.stop_requested(); sleep_for(10ms, stop)) {
      longest_step = std::max(longest_step, now() - last);
      last = now();
    }
  });
  sleep_for(1s);
  CHECK(longest_step < 20ms);
  simulator.inject({.count = 1, .longest = 100s, .kinds = {Fault::freeze}});
  sleep_for(1s);
  CHECK(longest_step >= 1s);
}

TEST_CASE("faults that find nothing to hit are not counted") {
  Simulator simulator;
  CHECK(simulator.inject({.kinds = {Fault::crash, Fault::lost_reply}}) == 0);
}

TEST_CASE("a failure names the seed and tells the story") {
  Simulator simulator({.seed = 42});
  simulator.note("so far\nso good");
  SECTION("of a process") {
    simulator.add_process("thrower", [](const std::stop_token& /*stop*/) { throw std::runtime_error("out of tea"); });
    CHECK_THROWS_WITH(simulator.run_until("never", [] { return false; }),
                      Contains("seed 42") && Contains("thrower stopped with an error: out of tea") &&
                          Contains("so far\\x0aso good\n"));
  }
  SECTION("of a wait") {
    CHECK_THROWS_WITH(simulator.run_until(
                          "pigs fly", [] { return false; }, 1min),
                      Contains("60.000 s passed, waiting until pigs fly"));
  }
}

TEST_CASE("a simulation reaches nothing but its own cluster") {
  const Cluster outside = Cluster::start({.brokers = 1}).value();
  Simulator simulator;
  auto consumer = Consumer::open({.client = outside.client_config()}).value();
  CHECK(consumer.describe_topic("events", 5s).error().code() == ErrorCode::timed_out);
}

TEST_CASE("a simulator refuses what makes no sense") {
  CHECK_THROWS_WITH(Simulator({.wall_clock_time = -1}), Contains("cannot start at -1"));
  CHECK_THROWS_AS(Simulator({.cluster = {.brokers = 0}}), Exception);
  Simulator simulator;
  CHECK_THROWS_WITH(Simulator(), Contains("already part of a simulation"));
  CHECK_THROWS_WITH(simulator.inject({.count = -1}), Contains("-1 faults"));
  CHECK_THROWS_WITH(simulator.inject({.longest = 0ms}), Contains("from 1 ms to a day"));
  simulator.add_process("twin", [](const std::stop_token& /*stop*/) {});
  CHECK_THROWS_WITH(simulator.add_process("twin", [](auto /*stop*/) {}), Contains("already a process 'twin'"));
  CHECK_THROWS_WITH(simulator.add_process("idle", {}), Contains("needs a function"));
  CHECK_THROWS_WITH(simulator.run_until("never", {}), Contains("needs a function"));
  CHECK_THROWS_WITH(simulator.inject({.kinds = {Fault{99}}}), Contains("number 99"));
}

}  // namespace
}  // namespace weir::testing
