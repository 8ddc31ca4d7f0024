#include <future>
#include <thread>

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tests/conformance/client/local_server.hpp"
#include "tests/conformance/consumer/consuming.hpp"
#include "tests/support/allocation_counter.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

Consumer assigned_to(const std::vector<TopicPartition>& partitions, const ConsumerConfig& config = consumer_config()) {
  Consumer consumer = Consumer::open(config).value();
  consumer.assign(partitions).value();
  return consumer;
}

TEST_CASE("one Fetch fills the FIFO with an entry per partition, which poll drains up to max.poll.records") {
  // A cluster of the user's own may lead the partitions on different brokers.
  const std::string topic = create_topic(8);
  auto described = Admin::open(client_config()).value().describe_topic(topic).value().partitions;
  std::ranges::sort(described, {}, &PartitionDescription::leader);
  const auto pair = std::ranges::adjacent_find(described, {}, &PartitionDescription::leader);
  REQUIRE(pair != described.end());
  const std::vector<TopicPartition> partitions{{topic, pair[0].partition}, {topic, pair[1].partition}};
  for (const TopicPartition& partition : partitions) fill(partition, 20);

  using Shares = std::vector<std::size_t>;
  const std::map<int, std::vector<Shares>> expected{
      {10, {{10}, {10}, {10}, {10}}}, {20, {{20}, {20}}}, {21, {{20, 1}, {19}}}, {500, {{20, 20}}}};
  for (const auto& [limit, polls] : expected) {
    CAPTURE(limit);
    LogLines log;
    ConsumerConfig config = consumer_config();
    config.max_poll_records = limit;
    log.capture(config.client);
    Consumer consumer = assigned_to(partitions, config);
    for (const TopicPartition& partition : partitions) consumer.seek(partition, 0).value();

    for (std::size_t turn = 0; turn < polls.size(); ++turn) {
      // Only the first poll may wait: the rest is already in the FIFO.
      const Records records = consumer.poll(turn == 0 ? 60s : 0s).value();
      Shares shares;
      for (const PartitionRecords& share : records.partitions()) shares.push_back(share.records.size());
      CHECK(shares == polls[turn]);
    }
    CHECK(log.count("bytes from broker") == 1);
  }
}

TEST_CASE("limits smaller than a batch still deliver every record, in order") {
  const std::string topic = create_topic(2);
  for (const int number : {0, 1}) fill({topic, number}, 10'000);
  ConsumerConfig config = consumer_config();
  config.fetch_max_bytes = config.max_partition_fetch_bytes = 100;
  config.fetch_buffer_max_bytes = GENERATE(1, 100 << 20);
  Consumer consumer = assigned_to({{topic, 0}, {topic, 1}}, config);

  std::array<int, 2> next{};
  for (const Record& record : read(consumer, 20'000)) {
    if (record.value != std::to_string(next.at(record.partition)++)) FAIL("at offset " << record.offset);
  }
  CHECK(next == std::array{10'000, 10'000});
}

TEST_CASE("the broker holds a fetch until it has fetch.min.bytes") {
  const TopicPartition partition{create_topic(1), 0};
  fill(partition, 1);
  ConsumerConfig config = consumer_config();
  config.fetch_min_bytes = 5000;
  config.fetch_max_wait = 2min;
  Consumer consumer = assigned_to({partition}, config);
  CHECK(consumer.poll(500ms).value().empty());
  fill(partition, 1000, 1);
  CHECK(read(consumer, 1001).size() == 1001);
}

TEST_CASE("seek, pause, lag and the ends of a partition") {
  const std::string topic = create_topic(2);
  const TopicPartition first{topic, 0};
  const TopicPartition second{topic, 1};
  fill(first, 30);
  ConsumerConfig config = consumer_config();
  config.max_poll_records = 10;
  Consumer consumer = assigned_to({first, second}, config);
  CHECK(!consumer.current_lag(first));
  const Record oldest = read(consumer, 10).front();
  CHECK(consumer.position(first).value() == 10);
  CHECK(consumer.current_lag(first) == 20);

  consumer.pause({first}).value();
  CHECK(consumer.paused() == std::vector{first});
  fill(second, 1);
  CHECK(read(consumer, 1).at(0).partition == 1);
  consumer.resume({first}).value();
  CHECK(read(consumer, 10).front().offset == 10);

  consumer.seek(first, 3).value();
  CHECK(read(consumer, 10).front().offset == 3);
  consumer.seek_to_end({first}).value();
  CHECK(consumer.position(first).value() == 30);
  consumer.seek_to_beginning({first}).value();
  CHECK(read(consumer, 10).front() == oldest);

  using Ends = std::map<TopicPartition, std::int64_t>;
  CHECK(consumer.beginning_offsets({first, second}).value() == Ends{{first, 0}, {second, 0}});
  CHECK(consumer.end_offsets({first, second}).value() == Ends{{first, 30}, {second, 1}});
  CHECK(consumer.offsets_for_times({{first, oldest.timestamp}, {second, oldest.timestamp + 3'600'000}}).value() ==
        Ends{{first, 0}});
  CHECK(consumer.describe_topic(topic).value().partitions.size() == 2);
}

TEST_CASE("auto.offset.reset decides where to start, and what an offset out of range means") {
  const TopicPartition partition{create_topic(1), 0};
  fill(partition, 5);
  ConsumerConfig config = consumer_config(GENERATE(false, true) ? unique_name("group") : "");
  config.client.log_level = LogLevel::error;
  SECTION("earliest") {
    Consumer consumer = assigned_to({partition}, config);
    consumer.seek(partition, 99).value();
    CHECK(read(consumer, 5).front().offset == 0);
  }
  SECTION("latest") {
    config.auto_offset_reset = OffsetReset::latest;
    Consumer consumer = assigned_to({partition}, config);
    CHECK(consumer.position(partition).value() == 5);
    fill(partition, 1, 5);
    CHECK(read(consumer, 1).front().offset == 5);
  }
  SECTION("none") {
    config.auto_offset_reset = OffsetReset::none;
    Consumer consumer = assigned_to({partition}, config);
    CHECK(next_error(consumer).code() == ErrorCode::no_offset);
    CHECK(consumer.position(partition).error().code() == ErrorCode::no_offset);
    consumer.seek(partition, 99).value();
    CHECK(next_error(consumer).code() == ErrorCode::offset_out_of_range);
    CHECK(consumer.position(partition).value() == 99);
  }
}

TEST_CASE("a topic that is deleted and created again is read from its beginning") {
  const TopicPartition partition{create_topic(1), 0};
  fill(partition, 5);
  LogLines log;
  ConsumerConfig config = consumer_config();
  log.capture(config.client);
  Consumer consumer = assigned_to({partition}, config);
  read(consumer, 5);

  Admin admin = Admin::open(client_config()).value();
  admin.delete_topic(partition.topic).value();
  admin.create_topic({.name = partition.topic, .partitions = 1}).value();
  fill(partition, 8, 100);
  CHECK(read(consumer, 8).front().value == "100");
  CHECK(log.count("going on from the beginning") == 1);
}

TEST_CASE("records outlive later polls and their consumer, on any thread") {
  const TopicPartition partition{create_topic(1), 0};
  fill(partition, 5000);
  std::vector<Records> kept;
  {
    Consumer consumer = assigned_to({partition});
    repeat_until("all is read", [&] {
      kept.push_back(consumer.poll(100ms).value());
      return consumer.position(partition).value() == 5000;
    });
  }
  auto intact = std::async(std::launch::async, [&partition, all = std::move(kept)] {
    int count = 0;
    for (const Records& records : all) {
      for (const RecordView& record : records)
        count += record.topic == partition.topic && record.value == std::to_string(record.offset);
    }
    return count;
  });
  CHECK(intact.get() == 5000);
}

TEST_CASE("consuming allocates per fetch and per compressed batch, but not per record") {
  const Compression codec = GENERATE(Compression::none, Compression::lz4);
  const TopicPartition partition{create_topic(1), 0};
  constexpr std::size_t total = 300'000;
  {
    Producer producer =
        Producer::open({.client = client_config(), .compression_type = codec, .linger = 1s, .batch_size = 256 << 10})
            .value();
    const std::string value(100, 'v');
    const std::array headers{HeaderView{"header", "value"}};
    for (std::size_t sent = 0; sent < total; ++sent) {
      producer.send({.topic = partition.topic, .key = std::to_string(sent), .value = value, .headers = headers})
          .value();
    }
    producer.close().value();
  }

  Consumer consumer = assigned_to({partition});
  const std::size_t warm_up = read(consumer, 20'000).size();
  std::size_t count = 0;
  std::size_t bytes = 0;
  const std::uint64_t before = allocation_count();
  repeat_until("all is read", [&] {
    for (const RecordView& record : consumer.poll(100ms).value()) {
      ++count;
      bytes += record.value->size() + (*record.headers.begin()).value->size();
    }
    return warm_up + count == total;
  });
  const std::uint64_t allocations = allocation_count() - before;
  CAPTURE(allocations, count);
  CHECK(bytes == count * 105);
  CHECK(allocations < count / 100);
}

TEST_CASE("a slow reader of a highly compressed backlog stays within fetch.buffer.max.bytes") {
  constexpr std::size_t limit = 4 << 20;
  constexpr std::size_t batch_size = 1 << 20;
  constexpr std::size_t total = 4000;
  const std::string topic = create_topic(4);
  {
    Producer producer =
        Producer::open(
            {.client = client_config(), .compression_type = Compression::zstd, .linger = 1s, .batch_size = batch_size})
            .value();
    const std::string value(100'000, 'v');
    for (std::size_t sent = 0; sent < total; ++sent)
      producer.send({.topic = topic, .key = std::to_string(sent), .value = value}).value();
    producer.close().value();
  }
  ConsumerConfig config = consumer_config();
  config.fetch_buffer_max_bytes = limit;
  Consumer consumer = assigned_to({{topic, 0}, {topic, 1}, {topic, 2}, {topic, 3}}, config);

  const std::int64_t before = allocated_bytes();
  std::int64_t peak = 0;
  std::size_t count = 0;
  repeat_until("all 400 MB are read", [&] {
    const Records records = consumer.poll(100ms).value();
    std::this_thread::sleep_for(1ms);
    peak = std::max(peak, allocated_bytes() - before);
    return (count += records.size()) == total;
  });
  CHECK(peak > std::int64_t{batch_size / 2});
  CHECK(peak < std::int64_t{limit + batch_size});
}

TEST_CASE("a wake-up or a stop token ends a blocked call") {
  const TopicPartition partition{create_topic(1), 0};
  Consumer consumer = assigned_to({partition});
  std::stop_source stop;
  const bool by_token = GENERATE(false, true);
  const std::jthread other([&] { by_token ? void(stop.request_stop()) : consumer.wakeup(); });
  CHECK(consumer.poll({std::chrono::hours::max(), stop.get_token()}).error().code() == ErrorCode::cancelled);
  fill(partition, 1);
  CHECK(read(consumer, 1).size() == 1);
}

TEST_CASE("an unknown topic is named by every call that needs it") {
  const TopicPartition partition{unique_name("missing"), 0};
  ConsumerConfig config = consumer_config(unique_name("group"));
  config.client.default_api_timeout = 2s;
  config.client.log_level = LogLevel::error;
  Consumer consumer = Consumer::open(config).value();
  consumer.subscribe({partition.topic}).value();
  const Error error = next_error(consumer);
  CHECK(error.code() == ErrorCode::unknown_topic_or_partition);
  CHECK_THAT(error.message(), mentions("'" + partition.topic + "' does not exist"));
  CHECK_THAT(consumer.end_offsets({partition}).error().message(), mentions("does not exist"));
  CHECK(consumer.describe_topic(partition.topic, 30s).error().code() == ErrorCode::unknown_topic_or_partition);
  consumer.unsubscribe(30s).value();
  consumer.assign({partition}).value();
  CHECK_THAT(consumer.position(partition).error().message(), mentions("does not exist"));
}

TEST_CASE("an unreachable broker is no error of poll, every other call names it, and close still returns") {
  const LocalServer port;
  ConsumerConfig config = consumer_config("group", {.bootstrap_servers = {port.address()}, .default_api_timeout = 1s});
  LogLines log;
  log.capture(config.client);
  config.enable_auto_commit = true;
  const TopicPartition partition{"t", 0};
  Consumer consumer = assigned_to({partition}, config);
  repeat_until("the outage had lasted",
               [&] { return consumer.poll(100ms)->empty() && log.count("still waiting") > 0; });
  CHECK_THAT(consumer.position(partition, 200ms).error().message(), mentions(port.address()));
  CHECK_THAT(consumer.end_offsets({partition}, 200ms).error().message(), mentions(port.address()));
  CHECK_THAT(consumer.committed({partition}, 200ms).error().message(), mentions(port.address()));
  consumer.seek(partition, 1).value();
  CHECK_THAT(consumer.commit(200ms).error().message(), mentions(port.address()));
  CHECK_THAT(consumer.close(200ms).error().message(), mentions(port.address()));
}

TEST_CASE("a stop token ends every blocking call") {
  const LocalServer port;
  const TopicPartition partition{"t", 0};
  ConsumerConfig config = consumer_config("group", {.bootstrap_servers = {port.address()}, .log_level = LogLevel::off});
  Consumer consumer = assigned_to({partition}, config);
  std::stop_source stop;
  stop.request_stop();
  const Wait wait(1h, stop.get_token());
  CHECK(consumer.position(partition, wait).error().code() == ErrorCode::cancelled);
  CHECK(consumer.committed({partition}, wait).error().code() == ErrorCode::cancelled);
  CHECK(consumer.end_offsets({partition}, wait).error().code() == ErrorCode::cancelled);
  CHECK(consumer.offsets_for_times({{partition, 0}}, wait).error().code() == ErrorCode::cancelled);
  CHECK(consumer.describe_topic("t", wait).error().code() == ErrorCode::cancelled);
  CHECK(consumer.commit({{partition, {1}}}, wait).error().code() == ErrorCode::cancelled);
  CHECK(consumer.close(wait).has_value());
}

TEST_CASE("misuse is refused with its cause") {
  CHECK_THAT(Consumer::open({.client = client_config(), .max_poll_records = 0}).error().message(),
             mentions("max.poll.records"));
  Consumer consumer = Consumer::open(consumer_config()).value();
  CHECK(consumer.poll(0s).error().code() == ErrorCode::illegal_state);
  CHECK_THAT(consumer.subscribe({"t"}).error().message(), mentions("group.id"));
  CHECK_THAT(consumer.commit().error().message(), mentions("group.id"));
  CHECK(consumer.assign({{"t", -1}}).error().code() == ErrorCode::invalid_argument);
  CHECK(consumer.assign({{"", 0}}).error().code() == ErrorCode::invalid_argument);
  consumer.assign({{"t", 0}}).value();
  CHECK(consumer.seek({"t", 0}, -5).error().code() == ErrorCode::invalid_argument);
  CHECK(consumer.pause({{"t", 0}, {"t", 1}}).error().code() == ErrorCode::illegal_state);
  CHECK(consumer.paused().empty());
  consumer.close().value();
  CHECK(consumer.poll(0s).error().code() == ErrorCode::closed);
  CHECK(consumer.close().has_value());
}

}  // namespace
}  // namespace weir::test
