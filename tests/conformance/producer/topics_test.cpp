#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include <weir/admin.hpp>
#include <weir/metrics.hpp>
#include <weir/producer.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::changing_topics {
namespace {

using namespace std::chrono_literals;

TEST_CASE("only a record brings a topic into being, or back") {
  const std::string topic = unique_name("weir-on-demand");
  ProducerConfig config{.client = client_config()};
  config.client.metadata_max_age = 100ms;
  config.client.log_level = LogLevel::error;
  Producer producer = Producer::open(config).value();
  Admin admin = Admin::open(client_config()).value();
  CHECK_FALSE(producer.partition_count(topic, 500ms));
  CHECK_FALSE(admin.describe_topic(topic));
  producer.send({.topic = topic}).value();
  producer.flush().value();

  admin.delete_topic(topic).value();
  // Time for several refreshes.
  producer.poll(1s).value();
  CHECK_FALSE(admin.describe_topic(topic));
  producer.send({.topic = topic}).value();
  producer.close().value();
  CHECK(admin.end_offsets({{topic, 0}})->at({topic, 0}) == 1);
}

TEST_CASE("a topic that was forgotten takes records again, and none is mistaken for a repeat") {
  const std::string topic = create_topic(1);
  const bool is_transactional = GENERATE(false, true);
  Producer producer = Producer::open({.client = client_config(),
                                      .metadata_max_idle = 100ms,
                                      .transactional_id = is_transactional ? unique_name("tx") : ""})
                          .value();
  if (is_transactional) producer.init_transactions().value();
  std::int64_t last_offset = -1;
  for (int round = 1; round <= 3; ++round) {
    if (is_transactional) producer.begin_transaction().value();
    const auto check = [&](const Delivery& delivery) {
      CHECK(std::exchange(last_offset, delivery.offset) < delivery.offset);
    };
    producer.send({.topic = topic}, check).value();
    (is_transactional ? producer.commit_transaction() : producer.flush()).value();
    const auto deadline = std::chrono::steady_clock::now() + 1min;
    while (producer.metrics().sum("weir_producer_records_total", {{"topic", topic}})) {
      REQUIRE(std::chrono::steady_clock::now() < deadline);
      producer.poll(20ms).value();
    }
    CHECK(producer.metrics().sum("weir_producer_records_total") == round);
  }
}

TEST_CASE("keyed records go to a topic that is created again with fewer partitions") {
  const std::string topic = create_topic(8);
  ProducerConfig config{.client = client_config(), .allow_auto_create_topics = false};
  config.client.log_level = LogLevel::error;
  const auto place_keys = [&](Producer& producer) {
    std::map<int, std::int32_t> partitions;
    for (int key = 0; key < 20; ++key) {
      const auto note = [&partitions, key](const Delivery& delivery) {
        partitions[key] = delivery.error ? -1 : delivery.partition;
      };
      producer.send({.topic = topic, .key = std::to_string(key)}, note).value();
    }
    producer.flush().value();
    return partitions;
  };
  Producer veteran = Producer::open(config).value();
  place_keys(veteran);
  Admin admin = Admin::open(client_config()).value();
  admin.delete_topic(topic).value();
  admin.create_topic({.name = topic, .partitions = 2}).value();

  // With a count that divides the old one, even a record that an older broker takes by the topic's name is in place.
  const auto placed = place_keys(veteran);
  Producer newcomer = Producer::open(config).value();
  CHECK(placed == place_keys(newcomer));
  const PartitionOffsets ends = admin.end_offsets({{topic, 0}, {topic, 1}}).value();
  CHECK(ends.at({topic, 0}) + ends.at({topic, 1}) == 40);
}

}  // namespace
}  // namespace weir::test::changing_topics
