// `auto.offset.reset=latest` is where a group starts for the first time, and never a reason to skip records later.

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tests/conformance/consumer/members.hpp"

namespace weir::test::start_test {
namespace {

using namespace std::chrono_literals;

struct Latest : Members {
  Latest() {
    config.auto_offset_reset = OffsetReset::latest;
    config.client.metadata_max_age = 200ms;
    config.client.log_level = LogLevel::error;
    fill(first, 3);
    fill(second, 4);
  }

  void use_consumer_protocol() {
    config.group_protocol = GroupProtocol::consumer;
    config.session_timeout = ConsumerConfig().session_timeout;
    config.heartbeat_interval = ConsumerConfig().heartbeat_interval;
  }

  Consumer assigned_to(const std::vector<TopicPartition>& partitions) const {
    Consumer consumer = Consumer::open(config).value();
    consumer.assign(partitions).value();
    return consumer;
  }

  PartitionOffsets committed() {
    PartitionOffsets offsets;
    for (const auto& [name, position] : admin.list_group_offsets(config.group_id).value())
      offsets[name] = position.offset;
    return offsets;
  }

  void await_start() {
    poll_until("the start was committed", [&] { return committed() == PartitionOffsets{{first, 3}, {second, 4}}; });
  }

  void check_crash_before_first_commit() {
    add(config, {topic});
    add(config, {topic});
    await_start();
    settle_at({1, 1});
    CHECK(record_count() == 0);
    all.clear();
    fill(second, 5, 4);
    CHECK(read(add(config, {topic}).consumer, 5).front().offset == 4);
  }

  void check_later_match() {
    Consumer& consumer = add(config, {topic}).consumer;
    consumer.subscribe_pattern(topic + ".*").value();
    await_start();
    admin.create_topic({.name = topic + "-later", .partitions = 1}).value();
    fill({topic + "-later", 0}, 5);
    const std::vector<Record> records = read(consumer, 5);
    CHECK((records.size() == 5 && records.front().topic == topic + "-later"));
  }

  /// The first member has had nothing to commit, and does not poll while the second starts.
  void check_newcomer_after_late_topic() {
    const std::string later = unique_name("later");
    Member& elder = add(config, {later});
    poll_until("it had joined", [&] { return !elder.consumer.group_metadata().member_id.empty(); });
    admin.create_topic({.name = later, .partitions = 2}).value();
    for (const std::int32_t number : {0, 1}) fill({later, number}, 5);
    Consumer& newcomer = add(config, {later}).consumer;
    repeat_until("the group had heard of the newcomer", [&] {
      all.back().poll();
      return admin.describe_group(config.group_id).value().members.size() == 2;
    });
    poll_until("all records came", [&] { return record_count() >= 10; });
    CHECK(newcomer.close());
  }

  ConsumerConfig config = consumer_config(unique_name("group"));
  Admin admin = Admin::open(client_config()).value();
  const std::string topic = create_topic(2);
  const TopicPartition first{topic, 0};
  const TopicPartition second{topic, 1};
};

TEST_CASE_METHOD(Latest, "a new group commits its start, and a crash after that loses nothing") {
  config.enable_auto_commit = GENERATE(false, true);
  config.auto_commit_interval = 1h;
  check_crash_before_first_commit();
}

TEST_CASE_METHOD(Latest, "a new group commits its start under the consumer protocol", "[kip848]") {
  use_consumer_protocol();
  check_crash_before_first_commit();
}

TEST_CASE_METHOD(Latest, "the start of all partitions is committed before the first has a position") {
  Consumer one = assigned_to({first});
  CHECK(one.position(first).value() == 3);
  CHECK(committed() == PartitionOffsets{{first, 3}, {second, 4}});
  fill(second, 1, 4);
  Consumer other = assigned_to({second});
  CHECK(read(other, 1).front().offset == 4);
}

TEST_CASE_METHOD(Latest, "a consumer that seeks all its partitions commits no start") {
  Consumer consumer = assigned_to({first});
  admin.delete_records({{first, 1}}).value();
  consumer.seek(first, 0).value();
  read(consumer, 2);
  consumer.seek_to_end({first}).value();
  CHECK(consumer.position(first).value() == 3);
  consumer.close().value();
  CHECK(committed().empty());
}

TEST_CASE_METHOD(Latest, "a consumer that may not commit its start still reads") {
  add(config, {create_topic(1)});
  settle_at({1});
  Consumer outsider = assigned_to({first});
  CHECK(outsider.position(first).value() == 3);
}

TEST_CASE_METHOD(Latest, "a partition that is added is read from its beginning") {
  add(config, {topic});
  await_start();
  if (GENERATE(false, true)) all.clear();
  admin.create_partitions(topic, 3).value();
  fill({topic, 2}, 5);
  if (all.empty()) add(config, {topic});
  poll_until("its records came", [&] { return record_count() == 5; });
  CHECK(all.front().records.front().partition == 2);
}

TEST_CASE_METHOD(Latest, "a newcomer skips nothing of a topic that its group has waited for") {
  check_newcomer_after_late_topic();
}

TEST_CASE_METHOD(Latest, "a newcomer skips nothing of such a topic under the consumer protocol", "[kip848]") {
  use_consumer_protocol();
  check_newcomer_after_late_topic();
}

TEST_CASE_METHOD(Latest, "a pattern's later match is read from its beginning") { check_later_match(); }

TEST_CASE_METHOD(Latest, "a later match that the broker finds is read from its beginning", "[kip848]") {
  use_consumer_protocol();
  check_later_match();
}

TEST_CASE_METHOD(Latest, "a topic that appears, or is created again, is read from its beginning") {
  if (GENERATE(false, true)) config.group_id.clear();
  const TopicPartition later{unique_name("later"), 0};
  Consumer consumer = assigned_to({later});
  CHECK(consumer.position(later).error().code() == ErrorCode::unknown_topic_or_partition);
  for (const int first_value : {0, 100}) {
    if (first_value > 0) admin.delete_topic(later.topic).value();
    admin.create_topic({.name = later.topic, .partitions = 1}).value();
    fill(later, 5, first_value);
    CHECK(read(consumer, 5).front().value == std::to_string(first_value));
    if (config.group_id.empty()) continue;
    repeat_until("its beginning was committed",
                 [&] { return consumer.poll(10ms)->empty() && committed() == PartitionOffsets{{later, 0}}; });
  }
}

TEST_CASE_METHOD(Latest, "a committed offset that the log lacks skips nothing") {
  admin.alter_group_offsets(config.group_id, {{second, {GENERATE(0, 99)}}}).value();
  admin.delete_records({{second, 1}}).value();
  Consumer consumer = assigned_to({second});
  CHECK(read(consumer, 3).front().offset == 1);
}

TEST_CASE_METHOD(Latest, "a seek outside the log goes to its nearer end") {
  admin.delete_records({{second, 1}}).value();
  Consumer consumer = assigned_to({second});
  consumer.seek(second, 0).value();
  CHECK(read(consumer, 3).front().offset == 1);
  consumer.seek(second, 99).value();
  repeat_until("it was at the end", [&] {
    if (!consumer.poll(10ms)->empty()) FAIL("an old record came");
    return consumer.position(second).value() == 4;
  });
}

TEST_CASE_METHOD(Latest, "a group starts before an open transaction") {
  Producer producer = Producer::open({.client = client_config(), .transactional_id = unique_name("tx")}).value();
  producer.init_transactions().value();
  producer.begin_transaction().value();
  producer.send({.topic = topic, .partition = 0, .value = "open"}).value();
  producer.flush().value();
  add(config, {topic});
  await_start();
  producer.commit_transaction().value();
  CHECK(read(all.front().consumer, 1).front().value == "open");
}

TEST_CASE_METHOD(Latest, "a position that was reset has its leader epoch") {
  config.auto_offset_reset = GENERATE(OffsetReset::earliest, OffsetReset::latest);
  Consumer consumer = assigned_to({first});
  consumer.position(first).value();
  consumer.commit().value();
  CHECK(consumer.committed({first}).value().at(first).leader_epoch == 0);
}

}  // namespace
}  // namespace weir::test::start_test
