#include <chrono>

#include <weir/consumer.hpp>
#include <weir/testing.hpp>

#include "tests/support/catch.hpp"

namespace weir::testing {
namespace {

TEST_CASE("a refreshed lag is unknown until the broker has answered, and then counts what no fetch has seen") {
  using namespace std::chrono_literals;
  Simulator simulator({.cluster = {.brokers = 1}});
  Cluster& cluster = simulator.cluster();
  cluster.create_topic("events").value();
  const TopicPartition partition{"events", 0};
  ConsumerConfig config{.client = simulator.client_config(), .auto_offset_reset = OffsetReset::earliest};
  auto consumer = Consumer::open(config).value();
  CHECK(consumer.refresh_lag({partition}).error().code() == ErrorCode::illegal_state);
  consumer.assign({partition}).value();
  CHECK(consumer.poll(2s).value().empty());
  consumer.pause({partition}).value();
  CHECK(consumer.poll(2s).value().empty());
  cluster.append({.topic = "events", .value = "one"}).value();
  CHECK(consumer.current_lag(partition) == 0);

  cluster.stop_broker(1).value();
  consumer.refresh_lag({partition}).value();
  CHECK(consumer.poll(2min).value().empty());
  CHECK(!consumer.current_lag(partition));

  cluster.start_broker(1).value();
  const auto healed = now();
  CHECK(consumer.poll(1h).value().empty());
  CHECK(now() - healed < 1min);
  CHECK(consumer.current_lag(partition) == 1);
}

}  // namespace
}  // namespace weir::testing
