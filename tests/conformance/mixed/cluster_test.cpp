#include <atomic>
#include <future>
#include <set>

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tests/conformance/consumer/consuming.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t value_size = 1000;

std::string large_value(std::size_t number) {
  std::string value = std::to_string(number);
  value.resize(value_size, '.');
  return value;
}

void write_large_values(const std::string& topic, std::size_t count, const ClientConfig& client) {
  // A quota delays only the requests after the one that exceeds it, so there have to be many.
  Producer producer = Producer::open({.client = client, .batch_size = 16 << 10}).value();
  for (std::size_t i = 0; i < count; ++i) producer.send({.topic = topic, .value = large_value(i)}).value();
  producer.close().value();
}

void check_large_values(const std::string& topic, std::size_t count, const ConsumerConfig& config) {
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({{topic, 0}}).value();
  const std::vector<Record> records = read(consumer, count);
  REQUIRE(records.size() == count);
  for (std::size_t i = 0; i < count; ++i) {
    if (records[i].value != large_value(i)) FAIL("record " << i << " is not the one that was written");
  }
}

std::int64_t seconds_taken(const std::function<void()>& work) {
  const auto start = Clock::now();
  work();
  return std::chrono::floor<std::chrono::seconds>(Clock::now() - start).count();
}

TEST_CASE("a quota slows a consumer and a producer down, without an error or a loss") {
  // The broker averages over 11 seconds, so it lets at most 1100 of these through at once.
  constexpr std::size_t count = 1400;
  std::atomic<int> warnings = 0;
  ClientConfig limited = client_config();
  limited.client_id = unique_name("limited");
  limited.log_sink = [&](const LogEvent&) { ++warnings; };
  output_of(java("org.apache.kafka.tools.ConfigCommand",
                 {"--bootstrap-server", bootstrap(), "--alter", "--entity-type", "clients", "--entity-name",
                  limited.client_id, "--add-config", "consumer_byte_rate=100000,producer_byte_rate=100000"}));
  const std::string backlog = create_topic(1);
  const std::string output = create_topic(1);
  write_large_values(backlog, count, client_config());

  auto producing = std::async(std::launch::async, seconds_taken, [&] { write_large_values(output, count, limited); });
  ConsumerConfig config = consumer_config({}, limited);
  config.max_partition_fetch_bytes = 100'000;
  CHECK(seconds_taken([&] { check_large_values(backlog, count, config); }) >= 2);
  CHECK(producing.get() >= 2);
  CHECK(warnings == 0);
  check_large_values(output, count, consumer_config());
}

void check_growth(ConsumerConfig config) {
  const std::string topic = create_topic(1);
  config.client.metadata_max_age = 200ms;
  Consumer consumer = Consumer::open(config).value();
  consumer.subscribe({topic}).value();
  fill({topic, 0}, 1);
  read(consumer, 1);
  consumer.commit().value();

  Admin::open(client_config()).value().create_partitions(topic, 3).value();
  for (const std::int32_t partition : {0, 1, 2}) fill({topic, partition}, 1, 10 + partition);
  std::multiset<std::string> values;
  repeat_until("every partition was read", [&] {
    for (const RecordView& record : consumer.poll(100ms).value()) values.emplace(record.value.value_or(""));
    // An eager rebalance goes back to the last commit, so the old partition's record may come twice.
    return values.contains("10") && values.contains("11") && values.contains("12");
  });
  CHECK(!values.contains("0"));
  CHECK(consumer.assignment().size() == 3);
}

TEST_CASE("a classic group takes up the new partitions of a topic") {
  check_growth(consumer_config(unique_name("group")));
}

TEST_CASE("a group under the consumer protocol takes up the new partitions of a topic", "[kip848]") {
  check_growth({.client = client_config(),
                .group_id = unique_name("group"),
                .group_protocol = GroupProtocol::consumer,
                .auto_offset_reset = OffsetReset::earliest,
                .enable_auto_commit = false});
}

TEST_CASE("auto.offset.reset moves a group whose next records were deleted") {
  const TopicPartition partition{create_topic(1), 0};
  fill(partition, 10);
  ConsumerConfig config = consumer_config(unique_name("group"));
  config.client.log_level = LogLevel::error;
  config.auto_offset_reset = GENERATE(OffsetReset::earliest, OffsetReset::latest, OffsetReset::none);
  Admin admin = Admin::open(client_config()).value();
  admin.alter_group_offsets(config.group_id, {{partition, {.offset = 2}}}).value();
  admin.delete_records({{partition, 7}}).value();

  Consumer consumer = Consumer::open(config).value();
  consumer.subscribe({partition.topic}).value();
  if (config.auto_offset_reset != OffsetReset::none) {
    CHECK(read(consumer, 3).front().offset == 7);
  } else {
    CHECK(next_error(consumer).code() == ErrorCode::offset_out_of_range);
    CHECK(consumer.position(partition).value() == 2);
  }
}

/// Reads the topic from `rack`, and returns how many bytes each broker sent, as the debug log has it.
std::map<std::int32_t, std::size_t> bytes_by_broker(const std::string& topic, std::size_t count,
                                                    const ClientConfig& cluster, const std::string& rack) {
  std::mutex mutex;
  std::map<std::int32_t, std::size_t> bytes;
  ConsumerConfig config = consumer_config({}, cluster);
  config.client_rack = rack;
  config.client.log_level = LogLevel::debug;
  config.client.log_sink = [&](const LogEvent& event) {
    const std::string line(event.message);
    if (!line.starts_with("fetched ")) return;
    const std::scoped_lock lock(mutex);
    bytes[std::stoi(line.substr(line.rfind(' ')))] += std::stoul(line.substr(line.find(' ')));
  };
  check_large_values(topic, count, config);
  return bytes;
}

TEST_CASE_METHOD(FaultCluster, "records come from the replica in client.rack, or else from the leader") {
  constexpr std::size_t count = 200;
  const std::string topic = create_topic(1, {{"min.insync.replicas", "3"}}, client_config());
  write_large_values(topic, count, client_config());
  const std::int32_t leader = Admin::open(client_config()).value().describe_topic(topic).value().partitions[0].leader;

  for (const std::int32_t node : {1, 2, 3}) {
    CAPTURE(leader, node);
    auto bytes = bytes_by_broker(topic, count, client_config(), "r" + std::to_string(node));
    CHECK(bytes[node] >= count * value_size);
    if (node != leader) CHECK(bytes[leader] < value_size);
  }
  CHECK(bytes_by_broker(topic, count, client_config(), "elsewhere")[leader] >= count * value_size);
}

}  // namespace
}  // namespace weir::test
