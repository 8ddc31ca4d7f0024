// Ways in which a consumer could stand still without a word, or go backwards.

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tests/conformance/consumer/members.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// Leaves the transaction open.
Producer write_in_transaction(const TopicPartition& partition) {
  Producer producer = Producer::open({.client = client_config(), .transactional_id = unique_name("tx")}).value();
  producer.init_transactions().value();
  producer.begin_transaction().value();
  producer.send({.topic = partition.topic, .partition = partition.partition, .value = "v"}).value();
  producer.flush().value();
  return producer;
}

TEST_CASE("a partition that ends in a marker, or holds nothing else, is read and committed to its end") {
  const std::string topic = create_topic(4);
  Admin admin = Admin::open(client_config()).value();
  for (const int number : {0, 1, 2, 3}) {
    const TopicPartition partition{topic, number};
    Producer producer = write_in_transaction(partition);
    (number % 2 == 0 ? producer.commit_transaction() : producer.abort_transaction()).value();
    repeat_until("the marker was written", [&] { return admin.end_offsets({partition})->at(partition) == 2; });
    if (number >= 2) admin.delete_records({{partition, 1}}).value();
  }

  for (const auto level : {IsolationLevel::read_committed, IsolationLevel::read_uncommitted}) {
    ConsumerConfig config = consumer_config(unique_name("group"));
    config.isolation_level = level;
    Members group;
    Consumer& consumer = group.add(config, {topic}).consumer;
    group.settle_at({4});
    group.poll_until("no lag was left", [&] {
      return std::ranges::all_of(consumer.assignment(), [&](const auto& one) {
        return consumer.current_lag(one) == 0 && consumer.position(one).value() == 2;
      });
    });
    CHECK(group.record_count() == (level == IsolationLevel::read_committed ? 1 : 2));
    consumer.commit().value();
    const Offsets committed = admin.list_group_offsets(config.group_id).value();
    CHECK(std::ranges::count(committed, 2, [](const auto& entry) { return entry.second.offset; }) == 4);
  }
}

TEST_CASE("the log names an open transaction that holds a reader up") {
  const TopicPartition partition{create_topic(1), 0};
  Producer producer = write_in_transaction(partition);
  LogLines log;
  ConsumerConfig config = consumer_config();
  log.capture(config.client);
  config.client.request_timeout = 2s;
  config.isolation_level = IsolationLevel::read_committed;
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({partition}).value();
  repeat_until("it was logged", [&] { return consumer.poll(100ms)->empty() && log.count("no progress for") > 0; });
  CHECK(log.count(to_string(partition) + " at offset 0: a transaction is still open") == 1);
  producer.commit_transaction().value();
  CHECK(read(consumer, 1).size() == 1);
}

/// Commits only when it gives partitions up, so that any rewind shows as a repeat.
ConsumerConfig incremental_config(GroupProtocol protocol) {
  ConsumerConfig config = consumer_config(unique_name("group"));
  config.enable_auto_commit = true;
  config.auto_commit_interval = 1h;
  config.group_protocol = protocol;
  if (protocol == GroupProtocol::classic) {
    config.partition_assignment_strategy = {cooperative_sticky_assignor};
  } else {
    config.session_timeout = ConsumerConfig().session_timeout;
    config.heartbeat_interval = ConsumerConfig().heartbeat_interval;
  }
  return config;
}

void check_returning_partition(GroupProtocol protocol) {
  const ConsumerConfig config = incremental_config(protocol);
  const std::string topic = create_topic(2);
  for (const int number : {0, 1}) fill({topic, number}, 5);
  Members group;
  Member& first = group.add(config, {topic});
  group.poll_until("all is read", [&] { return group.record_count() == 10; });
  Member& second = group.add(config, {topic});
  group.settle_at({1, 1});
  const TopicPartition moved = second.consumer.assignment().at(0);
  fill(moved, 5, 5);
  group.poll_until("the other had read on", [&] { return second.records.size() == 5; });
  second.consumer.close().value();
  group.all.pop_back();

  // The earliest moment at which the old position could be committed.
  first.consumer.subscribe({topic}, {.assigned = [&](auto) { first.consumer.commit().value(); }}).value();
  group.settle_at({2});
  first.consumer.commit().value();
  CHECK(first.consumer.committed({moved}).value().at(moved).offset == 10);
  fill(moved, 1, 10);
  group.poll_until("it had read on", [&] { return first.records.size() > 10; });
  CHECK(first.records.at(10).offset == 10);
}

TEST_CASE("a partition that leaves and returns does not commit its old offset") {
  check_returning_partition(GroupProtocol::classic);
}

TEST_CASE("a partition that the broker takes and gives back does not commit its old offset", "[kip848]") {
  check_returning_partition(GroupProtocol::consumer);
}

void check_changed_subscription(GroupProtocol protocol) {
  ConsumerConfig config = incremental_config(protocol);
  config.enable_auto_commit = false;
  const TopicPartition kept{create_topic(1), 0};
  fill(kept, 5);
  Members group;
  Member& member = group.add(config, {kept.topic});
  group.poll_until("all is read", [&] { return group.record_count() == 5; });
  member.consumer.subscribe({kept.topic, create_topic(2)}).value();
  group.settle_at({3});
  member.consumer.subscribe({kept.topic}).value();
  group.settle_at({1});
  fill(kept, 1, 5);
  group.poll_until("it had read on", [&] { return group.record_count() > 5; });
  CHECK(member.records.at(5).offset == 5);
}

TEST_CASE("changing a cooperative subscription rewinds nothing") { check_changed_subscription(GroupProtocol::classic); }

TEST_CASE("changing a subscription under the consumer protocol rewinds nothing", "[kip848]") {
  check_changed_subscription(GroupProtocol::consumer);
}

TEST_CASE("resuming what was not paused, and pausing or assigning twice, rewinds nothing") {
  const TopicPartition partition{create_topic(1), 0};
  fill(partition, 10);
  ConsumerConfig config = consumer_config(unique_name("group"));
  config.max_poll_records = 2;
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({partition}).value();
  read(consumer, 2);
  consumer.commit().value();
  read(consumer, 2);

  consumer.resume({partition}).value();
  CHECK(read(consumer, 2).front().offset == 4);
  for (int turn = 0; turn < 2; ++turn) consumer.pause({partition}).value();
  CHECK(consumer.poll(0s)->empty());
  for (int turn = 0; turn < 2; ++turn) consumer.resume({partition}).value();
  CHECK(read(consumer, 2).front().offset == 6);
  consumer.assign({partition}).value();
  CHECK(read(consumer, 2).front().offset == 8);
}

}  // namespace
}  // namespace weir::test
