// A send() of many records.

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::many {
namespace {

using namespace std::chrono_literals;

TEST_CASE("each of many records is stored where its callback says, in order") {
  const std::string topic = create_topic(3);
  ProducerConfig config{.client = client_config(), .batch_size = 2000, .buffer_memory = 20'000};
  const bool has_partitioner = GENERATE(false, true);
  if (has_partitioner) config.custom_partitioner = [](const ProducerRecord&, std::int32_t) { return 2; };
  Producer producer = Producer::open(config).value();

  std::vector<std::string> numbers(3000);
  std::vector<ProducerRecord> records;
  records.reserve(numbers.size());
  for (std::string& number : numbers) {
    number = std::to_string(records.size());
    records.push_back({.topic = topic, .key = number, .value = number});
  }
  std::vector<Delivery> told(records.size());
  std::size_t calls = 0;
  const Queued queued = producer.send(records, [&](std::size_t index, const Delivery& delivery) {
    told.at(index) = delivery;
    ++calls;
  });
  queued.result.value();
  CHECK(queued.count == records.size());
  producer.close().value();
  REQUIRE(calls == records.size());

  auto consumer = Consumer::open({.client = client_config(), .auto_offset_reset = OffsetReset::earliest}).value();
  consumer.assign({{topic, 0}, {topic, 1}, {topic, 2}}).value();
  std::vector<int> last(3, -1);
  for (std::size_t read = 0; read < records.size();) {
    const Records polled = consumer.poll(30s).value();
    REQUIRE_FALSE(polled.empty());
    for (const RecordView& record : polled) {
      const int index = std::stoi(std::string(record.value.value()));
      const Delivery& delivery = told.at(index);
      REQUIRE(index > last[record.partition]);
      REQUIRE((delivery.partition == record.partition && delivery.offset == record.offset &&
               delivery.timestamp == record.timestamp));
      last[record.partition] = index;
      ++read;
    }
  }
  CHECK(std::ranges::count(last, -1) == (has_partitioner ? 2 : 0));
}

TEST_CASE("a send of many stops at the first record that it cannot queue") {
  const std::string topic = create_topic(1);
  Producer producer = Producer::open({.client = client_config()}).value();
  producer.partition_count(topic).value();
  const std::string large(2 << 20, 'x');
  const auto check_stop = [&](const ProducerRecord& bad, ErrorCode code, std::size_t position) {
    std::vector<ProducerRecord> records(4, {.topic = topic, .value = "fine"});
    records[position] = bad;
    std::vector<std::size_t> told;
    const auto captured = std::make_shared<int>();
    const Queued queued =
        producer.send(records, [&told, captured](std::size_t index, const Delivery&) { told.push_back(index); }, 20ms);
    CHECK(queued.count == position);
    CHECK(queued.result.error().code() == code);
    producer.flush().value();
    CHECK(told == (position == 0 ? std::vector<std::size_t>{} : std::vector<std::size_t>{0, 1}));
    CHECK(captured.use_count() == 1);
  };
  for (const std::size_t position : {0U, 2U}) {
    check_stop({.topic = topic, .value = large}, ErrorCode::message_too_large, position);
    check_stop({.topic = topic, .timestamp = -5}, ErrorCode::invalid_argument, position);
    check_stop({.topic = topic, .partition = -1}, ErrorCode::invalid_argument, position);
    check_stop({.topic = topic, .partition = 1}, ErrorCode::unknown_topic_or_partition, position);
    check_stop({"not a name", 0, "key", "value"}, ErrorCode::invalid_topic, position);
  }

  CHECK(producer.send(std::vector<ProducerRecord>()).result);
  CHECK(producer.send({topic, 0, "key", "value"}));
  CHECK(producer.send({topic}));
  producer.close().value();
  CHECK(producer.send(std::vector<ProducerRecord>{{.topic = topic}}).result.error().code() == ErrorCode::closed);
}

TEST_CASE("a transaction can only abort once a send of many has stopped") {
  const std::string topic = create_topic(1);
  Producer producer = Producer::open({.client = client_config(), .transactional_id = unique_name("tx")}).value();
  const std::vector<ProducerRecord> records{{.topic = topic}, {.topic = topic, .timestamp = -5}};
  producer.init_transactions().value();
  CHECK(producer.send(records).result.error().code() == ErrorCode::illegal_state);
  producer.begin_transaction().value();
  CHECK(producer.send(records).count == 1);
  CHECK(producer.commit_transaction().error().recovery() == Recovery::abort_transaction);
}

}  // namespace
}  // namespace weir::test::many
