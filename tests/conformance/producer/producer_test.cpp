#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

/// The whole topic as librdkafka reads it, sorted, one record a line in kcat's `format`.
Lines read_back(const std::string& topic, const std::string& format, const ClientConfig& cluster = client_config()) {
  std::istringstream text(output_of(
      {.arguments = {"kcat", "-C", "-b", fmt::format("{}", fmt::join(cluster.bootstrap_servers, ",")), "-t", topic,
                     "-e", "-q", "-X", "check.crcs=true", "-X", "fetch.wait.max.ms=10", "-f", format + "\n"}}));
  Lines lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  std::ranges::sort(lines);
  return lines;
}

/// Sends numbered records, and checks the log against what their callbacks were told.
class Ledger {
 public:
  /// Numbers must rise within a partition. The record is its number, a space and the padding.
  void send(Producer& producer, const std::string& topic, int number, const std::string& padding = "") {
    const std::string value = fmt::format("{} {}", number, padding);
    ++sent_;
    producer
        .send({.topic = topic, .key = std::to_string(number), .value = value},
              [this, number, value](const Delivery& delivery) { note(delivery, number, value); })
        .value();
  }

  void check(const std::string& topic, const ClientConfig& cluster = client_config()) {
    CHECK(delivered_.size() + failures.size() == sent_);
    CHECK(is_in_order_);
    std::ranges::sort(delivered_);
    const Lines stored = read_back(topic, "%p %o %s", cluster);
    CHECK(stored.size() == delivered_.size());
    CHECK((stored == delivered_));
  }

  std::size_t delivered() const { return delivered_.size(); }

  Lines failures;

 private:
  struct Place {
    std::int64_t offset = -1;
    int number = -1;
  };

  void note(const Delivery& delivery, int number, const std::string& value) {
    if (delivery.error) return failures.push_back(fmt::format("{}: {}", number, delivery.error->message()));
    Place& last = last_[delivery.partition];
    is_in_order_ &= delivery.offset == last.offset + 1 && number > last.number;
    last = {delivery.offset, number};
    delivered_.push_back(fmt::format("{} {} {}", delivery.partition, delivery.offset, value));
  }

  std::size_t sent_ = 0;
  Lines delivered_;
  std::map<std::int32_t, Place> last_;
  bool is_in_order_ = true;
};

TEST_CASE("librdkafka reads what each codec wrote") {
  const Compression codec =
      GENERATE(Compression::none, Compression::gzip, Compression::snappy, Compression::lz4, Compression::zstd);
  const std::string topic = create_topic(3);
  Producer producer = Producer::open({.client = client_config(), .compression_type = codec}).value();
  Ledger ledger;
  for (int i = 0; i < 3000; ++i) ledger.send(producer, topic, i, std::string(i % 1000 == 7 ? 100'000 : i % 200, 'x'));
  producer.close().value();
  CHECK(ledger.failures.empty());
  ledger.check(topic);
}

TEST_CASE("null, empty, headers and timestamps arrive as they were sent, with any acks") {
  const Acks acks = GENERATE(Acks::none, Acks::leader, Acks::all);
  const std::string topic = create_topic(1);
  Producer producer = Producer::open({.client = client_config(), .acks = acks}).value();
  const std::vector<HeaderView> headers{{"h", "1"}, {"h", std::nullopt}, {"e", ""}};
  producer.send({.topic = topic, .key = "", .timestamp = 5000}).value();
  producer.send({.topic = topic, .value = "", .headers = headers, .timestamp = 0}).value();
  producer.close().value();

  // Without acks, nothing says when the broker has the records.
  const std::string stored = output_of(
      {.arguments = {"kcat", "-C", "-b", bootstrap(), "-t", topic, "-c", "2", "-q", "-f", "%o %T %K %S [%h]\n"}});
  CHECK(stored == "0 5000 0 -1 []\n1 0 -1 0 [h=1,h=NULL,e=]\n");
}

TEST_CASE("keys land on the partitions that librdkafka's partitioner of the same name picks") {
  const std::string name =
      GENERATE("murmur2_random", "murmur2", "consistent_random", "consistent", "fnv1a_random", "fnv1a");
  CAPTURE(name);
  Properties properties;
  properties.set("bootstrap.servers", bootstrap());
  properties.set("partitioner", name);
  const std::string ours = create_topic(7);
  const std::string theirs = create_topic(7);
  Producer producer = Producer::open(ProducerConfig::from_properties(properties).value()).value();
  CHECK(producer.partition_count(ours).value() == 7);
  std::string input;
  for (int i = 0; i < 200; ++i) {
    const std::string key = std::to_string(i) + std::string(i % 9, static_cast<char>(0x80 + i % 100));
    producer.send({.topic = ours, .key = key, .value = "v"}).value();
    input += key + ":v\n";
  }
  if (name != "consistent_random") {
    producer.send({.topic = ours, .key = "", .value = "empty key"}).value();
    input += ":empty key\n";
  }
  if (!name.ends_with("random")) {
    producer.send({.topic = ours, .value = "null key"}).value();
    input += "null key\n";
  }
  producer.flush().value();
  output_of({.arguments = {"kcat", "-P", "-b", bootstrap(), "-t", theirs, "-K:", "-X", "partitioner=" + name},
             .input = input});
  CHECK(read_back(ours, "%k %s %p") == read_back(theirs, "%k %s %p"));
}

TEST_CASE("a custom partitioner places the records that name no partition, and its mistakes fail the send") {
  const std::string topic = create_topic(7);
  const auto by_value = [](const ProducerRecord& record, std::int32_t count) -> std::optional<std::int32_t> {
    if (record.value == "throw") throw std::runtime_error("no region");
    if (record.value == "default") return std::nullopt;
    return record.value == "last" ? count - 1 : std::stoi(std::string(record.value.value()));
  };
  Producer producer = Producer::open({.client = client_config(), .custom_partitioner = by_value}).value();
  for (const char* value : {"last", "2", "default"})
    producer.send({.topic = topic, .key = "abc", .value = value}).value();
  producer.send({.topic = topic, .partition = 1, .value = "throw"}).value();
  for (const auto& [value, text] : {std::pair{"throw", "no region"}, {"7", "partition 7"}, {"-1", "partition -1"}}) {
    const Result<void> sent = producer.send({.topic = topic, .value = value});
    REQUIRE_FALSE(sent);
    CHECK_THAT(sent.error().message(), mentions(text));
  }
  producer.close().value();
  // murmur2("abc") is 479470107.
  CHECK(read_back(topic, "%s %p") == Lines{"2 2", fmt::format("default {}", 479470107 % 7), "last 6", "throw 1"});
}

TEST_CASE("a lingering batch is compressed and sent though the application never calls again") {
  const std::string topic = create_topic(1);
  Producer producer = Producer::open({.client = client_config(), .compression_type = Compression::zstd}).value();
  producer.send({.topic = topic, .value = "alone"}).value();
  CHECK(output_of({.arguments = {"kcat", "-C", "-b", bootstrap(), "-t", topic, "-c", "1", "-q"}}) == "alone\n");
}

TEST_CASE("batches above the topic's limit are split, and only a record above it fails") {
  const Compression codec = GENERATE(Compression::none, Compression::lz4);
  const std::string topic = create_topic(1, {{"max.message.bytes", "3000"}});
  Producer producer =
      Producer::open({.client = client_config(), .compression_type = codec, .linger = 1s, .batch_size = 40'000})
          .value();
  Ledger ledger;
  for (int i = 0; i < 1000; ++i) {
    std::string padding;
    while (padding.size() < (i == 500 ? 8000 : 50)) padding += unique_name("");
    ledger.send(producer, topic, i, padding);
  }
  producer.flush().value();
  REQUIRE(ledger.failures.size() == 1);
  CHECK_THAT(ledger.failures[0], mentions("500: ") && mentions("max.message.bytes"));
  ledger.check(topic);
}

TEST_CASE("a delivery reports the timestamp that the log holds") {
  const std::string type = GENERATE("CreateTime", "LogAppendTime");
  const std::string topic = create_topic(1, {{"message.timestamp.type", type}});
  Producer producer = Producer::open({.client = client_config()}).value();
  Timestamp reported = no_timestamp;
  producer.send({.topic = topic, .timestamp = 1234}, [&](const Delivery& d) { reported = d.timestamp; }).value();
  CHECK(producer.poll(60s).value() == 1);
  CHECK((reported == 1234) == (type == "CreateTime"));
  CHECK(read_back(topic, "%T") == Lines{std::to_string(reported)});
}

TEST_CASE("flush reports a refused record that had no callback, and the producer goes on") {
  const std::string topic = create_topic(1, {{"cleanup.policy", "compact"}});
  Producer producer = Producer::open({.client = client_config()}).value();
  producer.send({.topic = topic, .key = "k", .value = "before"}).value();
  producer.flush().value();
  producer.send({.topic = topic, .value = "no key"}).value();
  const Error error = producer.flush().error();
  CHECK(error.code() == ErrorCode::invalid_record);
  CHECK_THAT(error.message(), mentions("without key") && mentions(topic + "-0"));
  producer.send({.topic = topic, .key = "k", .value = "after"}).value();
  producer.flush().value();
  CHECK(read_back(topic, "%o %s") == Lines{"0 before", "1 after"});
}

TEST_CASE("a partition out of range or an unknown topic is named, and a topic that appears is used") {
  const std::string topic = create_topic(2);
  Producer producer = Producer::open({.client = client_config(), .allow_auto_create_topics = false}).value();
  producer.partition_count(topic).value();
  CHECK_THAT(producer.send({.topic = topic, .partition = 2}, {}, 200ms).error().message(),
             mentions("partition 2 is out of range") && mentions(topic));

  const std::string late = unique_name("weir-late");
  const Error unknown = producer.send({.topic = late}, {}, 3s).error();
  CHECK(unknown.code() == ErrorCode::unknown_topic_or_partition);
  CHECK_THAT(unknown.message(), mentions("does not exist") && mentions(late));
  Admin::open(client_config())->create_topic({.name = late, .partitions = 1}).value();
  producer.send({.topic = late}).value();
  producer.flush().value();
}

TEST_CASE("a topic that is deleted and created again gets the later records") {
  const Acks acks = GENERATE(Acks::all, Acks::none);
  const std::string topic = create_topic(1);
  Producer producer =
      Producer::open({.client = client_config(), .acks = acks, .allow_auto_create_topics = false}).value();
  producer.send({.topic = topic, .value = "old"}).value();
  producer.flush().value();
  const Command read_one{.arguments = {"kcat", "-C", "-b", bootstrap(), "-t", topic, "-c", "1", "-q"}};
  REQUIRE(output_of(read_one) == "old\n");
  Admin admin = Admin::open(client_config()).value();
  admin.delete_topic(topic).value();
  admin.create_topic({.name = topic, .partitions = 1}).value();

  // Without acks, records are lost until the producer takes the closed connection as a sign.
  const Process reader(read_one);
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (reader.running() && std::chrono::steady_clock::now() < deadline) {
    producer.send({.topic = topic, .value = "new"}).value();
    producer.flush().value();
    producer.poll(300ms).value();
  }
  CHECK(reader.out() == "new\n");
}

TEST_CASE("a callback may send and throw, but not flush, poll or close") {
  const std::string topic = create_topic(1);
  Producer producer = Producer::open({.client = client_config()}).value();
  std::vector<ErrorCode> refusals;
  const auto callback = [&](const Delivery&) {
    refusals = {producer.flush().error().code(), producer.poll(0s).error().code(), producer.close().error().code()};
    producer.send({.topic = topic, .value = "second"}).value();
    throw std::runtime_error("ledger is shut");
  };
  producer.send({.topic = topic, .value = "first"}, callback).value();
  CHECK_THAT(producer.flush().error().message(), mentions("ledger is shut"));
  CHECK(refusals == std::vector(3, ErrorCode::illegal_state));
  producer.close().value();
  CHECK(read_back(topic, "%s") == Lines{"first", "second"});
}

TEST_CASE("the destructor delivers what lingers, without callbacks") {
  const std::string topic = create_topic(1);
  int calls = 0;
  {
    Producer producer = Producer::open({.client = client_config(), .linger = 60s}).value();
    producer.send({.topic = topic, .value = "a"}).value();
    producer.flush().value();
    producer.send({.topic = topic, .value = "b"}, [&](const Delivery&) { ++calls; }).value();
  }
  CHECK(calls == 0);
  CHECK(read_back(topic, "%s") == Lines{"a", "b"});
}

TEST_CASE("threads share a producer whose memory is less than a batch per partition") {
  const Compression codec = GENERATE(Compression::none, Compression::lz4);
  constexpr int threads = 4;
  constexpr int records = 3000;
  const std::string topic = create_topic(12);
  Producer producer =
      Producer::open({.client = client_config(), .compression_type = codec, .linger = 30s, .buffer_memory = 20'000})
          .value();
  // Not atomic: callbacks never run at the same time.
  std::map<std::int32_t, std::int64_t> next_offsets;
  int in_order = 0;
  const auto note = [&](const Delivery& delivery) {
    in_order += delivery.offset == next_offsets[delivery.partition]++;
  };
  const auto work = [&] {
    const std::string value(100, 'x');
    for (int i = 0; i < records; ++i)
      producer.send({.topic = topic, .partition = i % 12, .value = value}, note).value();
    producer.flush().value();
  };
  {
    std::vector<std::jthread> workers(threads);
    for (std::jthread& worker : workers) worker = std::jthread(work);
  }
  CHECK(in_order == threads * records);
  CHECK(read_back(topic, "%S") == Lines(threads * records, "100"));
}

TEST_CASE("producing allocates per batch, not per record") {
  const Compression codec = GENERATE(Compression::none, Compression::lz4);
  constexpr int records = 100'000;
  const std::string topic = create_topic(1);
  Producer producer = Producer::open({.client = client_config(), .compression_type = codec, .linger = 30s}).value();
  const std::string value(20, 'x');
  const std::vector<HeaderView> headers{{"h", "1"}};
  int delivered = 0;
  const auto count_allocations = [&] {
    const std::uint64_t before = allocation_count();
    for (int i = 0; i < records; ++i) {
      producer
          .send({.topic = topic, .key = "key", .value = value, .headers = headers},
                [&delivered](const Delivery& delivery) { delivered += !delivery.error; })
          .value();
    }
    producer.flush().value();
    return allocation_count() - before;
  };
  count_allocations();
  CHECK(count_allocations() < records / 100);
  CHECK(delivered == 2 * records);
}

TEST_CASE("killing a leader under load loses, repeats and reorders nothing", "[faults]") {
  FaultCluster cluster;
  const ClientConfig config = cluster.client_config();
  const std::string topic = unique_name("weir-failover");
  Admin admin = Admin::open(config).value();
  admin.create_topic({.name = topic, .partitions = 3, .replication_factor = 3}).value();
  const std::int32_t leader = admin.describe_topic(topic)->partitions[0].leader;

  Producer producer =
      Producer::open({.client = config, .linger = 0ms, .batch_size = 1000, .buffer_memory = 200'000}).value();
  Ledger ledger;
  int number = 0;
  while (ledger.delivered() < 5000) ledger.send(producer, topic, number++);
  std::atomic<bool> is_killed = false;
  const std::jthread killer([&] {
    cluster.kill(leader);
    is_killed = true;
  });
  while (!is_killed) ledger.send(producer, topic, number++);
  for (const int end = number + 20'000; number < end;) ledger.send(producer, topic, number++);
  producer.close().value();

  CHECK(admin.describe_topic(topic)->partitions[0].leader != leader);
  CHECK(ledger.failures == Lines{});
  ledger.check(topic, config);
}

TEST_CASE("while the leader hangs, a full buffer, a flush and a close each end in time", "[faults]") {
  FaultCluster cluster;
  const ClientConfig config = cluster.client_config();
  const std::string topic = unique_name("weir-hang");
  Admin admin = Admin::open(config).value();
  // Old brokers do not cap the cluster's minimum at the topic's number of replicas.
  admin
      .create_topic(
          {.name = topic, .partitions = 1, .replication_factor = 1, .configs = {{"min.insync.replicas", "1"}}})
      .value();
  Producer producer = Producer::open({.client = config, .batch_size = 1000, .buffer_memory = 20'000}).value();
  producer.send({.topic = topic}).value();
  producer.flush().value();
  cluster.pause(admin.describe_topic(topic)->partitions[0].leader);

  std::vector<Persistence> outcomes;
  const auto note = [&](const Delivery& delivery) { outcomes.push_back(delivery.persistence); };
  const std::string value(100, 'x');
  std::size_t queued = 0;
  Result<void> sent;
  while ((sent = producer.send({.topic = topic, .value = value}, note, 200ms))) ++queued;
  CHECK(sent.error().code() == ErrorCode::buffer_full);
  CHECK(producer.flush(100ms).error().code() == ErrorCode::timed_out);
  CHECK(outcomes.empty());
  CHECK(producer.close(100ms).error().code() == ErrorCode::timed_out);
  REQUIRE(outcomes.size() == queued);
  CHECK(outcomes.front() == Persistence::unknown);
  CHECK(outcomes.back() == Persistence::not_persisted);
}

}  // namespace
}  // namespace weir::test
