#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/forked.hpp"
#include "tests/support/kafka.hpp"

// ThreadSanitizer would end a child that starts a thread.
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }  // NOLINT(readability-identifier-naming)

namespace weir::test::forking {
namespace {

using namespace std::chrono_literals;

std::string next_value(Consumer& consumer) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (std::chrono::steady_clock::now() < deadline) {
    for (const RecordView& record : consumer.poll(1s).value()) return std::string(record.value.value());
  }
  return "nothing";
}

TEST_CASE("in a forked child inherited clients fail and end at once, new ones work, and the parent's go on") {
  const std::string topic = create_topic(1);
  ClientConfig shared = client_config();
  shared.network_thread = start_network_thread().value();
  std::optional<Admin> admin = Admin::open(shared).value();
  std::optional<Producer> producer = Producer::open({.client = shared, .linger = 1min}).value();
  std::optional<Consumer> consumer =
      Consumer::open({.client = shared, .group_id = unique_name("group"), .auto_offset_reset = OffsetReset::earliest})
          .value();
  consumer->subscribe({topic}).value();
  producer->send({.topic = topic, .value = "before"}).value();
  producer->flush().value();
  Records held = consumer->poll(1min).value();
  REQUIRE(held.size() == 1);
  CHECK(held[0].value == "before");
  producer->send({.topic = topic, .value = "lingering"}).value();

  CHECK(succeeds_in_child([&] {
    require_inherited(producer->send({.topic = topic}));
    require_inherited(producer->flush());
    require_inherited(producer->close());
    require_inherited(consumer->poll(1h));
    require_inherited(consumer->commit());
    require_inherited(consumer->close());
    require_inherited(admin->describe_cluster());
    *producer = Producer::open({.client = shared}).value();
    producer->send({.topic = topic, .value = "from the child"}).value();
    held = {};
    producer.reset();
    consumer.reset();
    admin.reset();
    shared.network_thread.reset();
  }));
  CHECK(succeeds_in_child([thread = start_network_thread().value()]() mutable { thread.reset(); }));

  CHECK(next_value(*consumer) == "from the child");
  producer->close().value();
  CHECK(next_value(*consumer) == "lingering");
  CHECK(admin->describe_cluster());
  CHECK(consumer->close());
}

}  // namespace
}  // namespace weir::test::forking
