#include <chrono>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>
#include <weir/testing.hpp>

#include "tests/support/catch.hpp"

namespace weir::test::cluster_test {
namespace {

using namespace std::chrono_literals;
using testing::Cluster;
using Values = std::multiset<std::string>;

ClientConfig quiet(const Cluster& cluster) {
  ClientConfig config = cluster.client_config();
  config.log_level = LogLevel::error;
  return config;
}

Values values_of(const std::vector<Record>& records) {
  Values values;
  for (const Record& record : records) values.insert(record.value.value_or("null"));
  return values;
}

Values poll_values(Consumer& consumer, std::size_t count) {
  Values values;
  while (values.size() < count) {
    const Records records = consumer.poll(1min).value();
    REQUIRE_FALSE(records.empty());
    for (const RecordView& record : records) values.emplace(record.value.value());
  }
  return values;
}

template <class T>
void check_refusal(const Result<T>& result, ErrorCode code, const std::string& words) {
  REQUIRE_FALSE(result);
  CHECK(to_string(result.error().code()) == to_string(code));
  CHECK_THAT(result.error().message(), mentions(words));
}

TEST_CASE("a group of either protocol reads what is produced and appended, and commits") {
  Cluster cluster = Cluster::start().value();
  cluster.create_topic("orders", 3).value();
  Producer producer = Producer::open({.client = quiet(cluster), .compression_type = Compression::lz4}).value();
  for (const char* value : {"a", "b", "c"}) producer.send({.topic = "orders", .key = value, .value = value}).value();
  producer.flush().value();

  Consumer consumer = Consumer::open({.client = quiet(cluster),
                                      .group_id = "readers",
                                      .group_protocol = GENERATE(GroupProtocol::classic, GroupProtocol::consumer),
                                      .auto_offset_reset = OffsetReset::earliest})
                          .value();
  consumer.subscribe({"orders"}).value();
  CHECK(poll_values(consumer, 3) == Values{"a", "b", "c"});
  cluster.append({.topic = "orders", .key = "a", .value = "d"}).value();
  CHECK(poll_values(consumer, 1) == Values{"d"});
  consumer.commit().value();

  const Offsets committed = cluster.committed_offsets("readers");
  for (const auto& [partition, end] : cluster.record_ends("orders").value()) {
    if (end > 0) CHECK(committed.at(partition).offset == end);
  }
  std::set<std::int32_t> partitions_of_a;
  for (const Record& record : cluster.read("orders").value()) {
    if (record.key == "a") partitions_of_a.insert(record.partition);
  }
  CHECK(partitions_of_a.size() == 1);
  CHECK(cluster.topics() == std::map<std::string, std::int32_t>{{"orders", 3}});
}

TEST_CASE("only committed transactions show, with their offsets, under either version of the protocol") {
  Cluster cluster = Cluster::start({.configs = {{"transaction.version", GENERATE("1", "2")}}}).value();
  cluster.create_topic("out").value();
  Producer producer = Producer::open({.client = quiet(cluster), .transactional_id = "copier"}).value();
  producer.init_transactions().value();
  const auto write = [&](const char* value, std::int64_t offset) {
    producer.begin_transaction().value();
    producer.send({.topic = "out", .value = value}).value();
    producer.send_offsets_to_transaction({{{"out", 0}, {offset}}}, {.group_id = "copiers"}).value();
    producer.flush().value();
  };
  write("kept", 1);
  CHECK(cluster.has_open_transactions());
  CHECK(cluster.read("out")->empty());
  CHECK(cluster.committed_offsets("copiers").empty());
  producer.commit_transaction().value();
  write("dropped", 2);
  producer.abort_transaction().value();
  // It cannot begin before all markers of the last are written.
  write("open", 3);

  CHECK(values_of(cluster.read("out").value()) == Values{"kept"});
  CHECK(cluster.record_ends("out").value() == PartitionOffsets{{{"out", 0}, 1}});
  CHECK(cluster.committed_offsets("copiers").at({"out", 0}).offset == 1);
  producer.commit_transaction().value();
  Consumer consumer = Consumer::open({.client = quiet(cluster), .auto_offset_reset = OffsetReset::earliest}).value();
  consumer.assign({{"out", 0}}).value();
  CHECK(poll_values(consumer, 2) == Values{"kept", "open"});
}

TEST_CASE("clients go on through each fault, and a broker comes back at its address") {
  Cluster cluster = Cluster::start({.configs = {{"broker.session.timeout.ms", "0"}}}).value();
  cluster.create_topic("t").value();
  Producer producer = Producer::open({.client = quiet(cluster), .transactional_id = "writer"}).value();
  producer.init_transactions().value();
  Consumer consumer =
      Consumer::open({.client = quiet(cluster), .group_id = "g", .auto_offset_reset = OffsetReset::earliest}).value();
  consumer.subscribe({"t"}).value();
  const auto pass = [&](const std::string& value) {
    producer.begin_transaction().value();
    producer.send({.topic = "t", .value = value}).value();
    producer.commit_transaction().value();
    CHECK(poll_values(consumer, 1) == Values{value});
    consumer.commit().value();
  };
  pass("before");
  cluster.move_leader({"t", 0}, 2).value();
  cluster.move_group_coordinators(2).value();
  cluster.move_transaction_coordinators(2).value();
  pass("moved");
  cluster.stop_broker(2).value();
  pass("stopped");
  cluster.start_broker(2).value();
  cluster.stop_broker(1).value();
  cluster.stop_broker(3).value();
  pass("alone");
  cluster.pause_broker(2).value();
  CHECK(Admin::open(quiet(cluster))->describe_cluster(100ms).error().code() == ErrorCode::timed_out);
  cluster.start_broker(2).value();
  pass("resumed");
}

TEST_CASE("bad options are refused by name") {
  const auto start = [](const std::string& name, const std::string& value) {
    return Cluster::start({.configs = {{name, value}}});
  };
  constexpr ErrorCode invalid = ErrorCode::invalid_config;
  check_refusal(Cluster::start({.brokers = 0}), invalid, "1 to 100 brokers, not 0");
  check_refusal(start("num.io.threads", "8"), invalid, "no setting 'num.io.threads'");
  check_refusal(start("", "8"), invalid, "no setting ''");
  check_refusal(start("num.partitions", "0"), invalid, "num.partitions must be a whole number from 1");
  check_refusal(start("num.partitions", "4294967297"), invalid, "not '4294967297'");
  check_refusal(start("auto.create.topics.enable", "yes"), invalid, "true or false");
  check_refusal(start("transaction.version", "3"), invalid, "1 or 2");
  check_refusal(start("default.replication.factor", "4"), invalid, "number of brokers");
  check_refusal(start("group.consumer.session.timeout.ms", "300"), invalid, "heartbeat.interval.ms must be below");
  check_refusal(start("log.cleanup.policy", "shred"), invalid, "log.cleanup.policy must be a list of compact,delete");
}

TEST_CASE("bad arguments are refused by name, and change nothing") {
  Cluster cluster = Cluster::start().value();
  cluster.create_topic("t", 2, {{"cleanup.policy", "compact"}, {"max.message.bytes", "100"}}).value();
  check_refusal(cluster.create_topic("t"), ErrorCode::topic_already_exists, "'t'");
  check_refusal(cluster.create_topic("no spaces"), ErrorCode::invalid_topic, "not a topic name");
  check_refusal(cluster.create_topic("__consumer.offsets"), ErrorCode::invalid_topic, "collides");
  check_refusal(cluster.create_topic("u", 0), ErrorCode::invalid_partitions, "not 0");
  check_refusal(cluster.create_topic("u", 2'000'000'000), ErrorCode::policy_violation, "at most 10000");
  check_refusal(cluster.create_topic("u", 1, {{"segment.ms", "soon"}}), ErrorCode::invalid_config, "segment.ms");

  const std::string large(100, 'x');
  check_refusal(cluster.append({.topic = "u"}), ErrorCode::unknown_topic_or_partition, "does not exist");
  check_refusal(cluster.append({.topic = "__consumer_offsets"}), ErrorCode::invalid_topic, "cluster's own");
  check_refusal(cluster.append({.topic = "t", .partition = -1}), ErrorCode::unknown_topic_or_partition, "has 2");
  check_refusal(cluster.append({.topic = "t"}), ErrorCode::invalid_record, "without key");
  check_refusal(cluster.append({.topic = "t", .key = large}), ErrorCode::message_too_large, "max.message.bytes");
  check_refusal(cluster.append({.topic = "t", .key = "k", .timestamp = -5}), ErrorCode::invalid_argument, "negative");
  check_refusal(cluster.read("u"), ErrorCode::unknown_topic_or_partition, "does not exist");
  check_refusal(cluster.record_ends("u"), ErrorCode::unknown_topic_or_partition, "does not exist");
  CHECK(cluster.read("t")->empty());
  CHECK(cluster.topics().size() == 1);

  check_refusal(cluster.stop_broker(0), ErrorCode::invalid_argument, "the ids are 1 to 3");
  check_refusal(cluster.start_broker(4), ErrorCode::invalid_argument, "no broker 4");
  check_refusal(cluster.move_leader({"t", 2}, 1), ErrorCode::unknown_topic_or_partition, "has 2");
  cluster.stop_broker(3).value();
  for (const Result<void>& result : {cluster.move_leader({"t", 0}, 3), cluster.move_group_coordinators(3),
                                     cluster.move_transaction_coordinators(3), cluster.pause_broker(3)}) {
    check_refusal(result, ErrorCode::broker_not_available, "not running");
  }

  const Cluster heir = std::move(cluster);
  check_refusal(cluster.read("t"), ErrorCode::closed, "moved from");  // NOLINT(bugprone-use-after-move)
  CHECK(heir.read("t"));
}

TEST_CASE("clean_logs compacts and applies retention without waiting for a segment") {
  Cluster cluster = Cluster::start({.brokers = 1}).value();
  cluster.create_topic("table", 1, {{"cleanup.policy", "compact"}, {"delete.retention.ms", "0"}}).value();
  cluster.create_topic("events", 1, {{"retention.ms", "3600000"}}).value();
  cluster.append({.topic = "table", .key = "a", .value = "old"}).value();
  cluster.append({.topic = "table", .key = "a", .value = "new"}).value();
  cluster.append({.topic = "table", .key = "b"}).value();
  cluster.append({.topic = "events", .value = "old", .timestamp = 1000}).value();
  cluster.append({.topic = "events", .value = "new"}).value();

  cluster.clean_logs();
  CHECK(values_of(cluster.read("table").value()) == Values{"new", "null"});
  CHECK(values_of(cluster.read("events").value()) == Values{"new"});
  cluster.clean_logs();
  CHECK(values_of(cluster.read("table").value()) == Values{"new"});
  CHECK(cluster.record_ends("table")->at({"table", 0}) == 2);
}

}  // namespace
}  // namespace weir::test::cluster_test
