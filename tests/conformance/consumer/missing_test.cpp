// What is missing or refused fails by itself, and holds up nothing else. Calls get an hour, so one that waits it out
// fails the test.

#include <future>

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tests/conformance/consumer/members.hpp"

namespace weir::test::missing_test {
namespace {

using namespace std::chrono_literals;

struct TwoTopics : Members {
  TwoTopics() {
    config.client.default_api_timeout = 1h;
    config.client.log_level = LogLevel::error;
  }

  std::int64_t committed() { return admin.list_group_offsets(config.group_id).value().at(healthy).offset; }

  ConsumerConfig config = consumer_config(unique_name("group"));
  Admin admin = Admin::open(client_config()).value();
  const TopicPartition healthy{create_topic(1), 0};
  const TopicPartition troubled{create_topic(1), 0};
};

TEST_CASE_METHOD(TwoTopics,
                 "a topic that is deleted just after a rebalance holds up no other, no commit and no close") {
  config.enable_auto_commit = true;
  Consumer& consumer = add(config, {healthy.topic}).consumer;
  // A position that nothing has been fetched from does not know its topic's id.
  const auto assigned = [&](auto) {
    if (consumer.seek(troubled, 0)) consumer.pause({troubled}).value();
  };
  consumer.subscribe({healthy.topic, troubled.topic}, {.assigned = assigned}).value();
  poll_until("it had both", [&] { return consumer.assignment().size() == 2; });
  admin.delete_topic(troubled.topic).value();
  fill(healthy, 1);
  read(consumer, 1);

  SECTION("commit") {
    consumer.commit().value();
    CHECK(committed() == 1);
    const Error error = consumer.commit({{healthy, {0}}, {troubled, {0}}}).error();
    CHECK((error.code() == ErrorCode::unknown_topic_or_partition && error.topic() == troubled.topic));
    CHECK(committed() == 0);
  }
  SECTION("rebalance") {
    consumer.enforce_rebalance().value();
    fill(healthy, 1, 1);
    CHECK(read(consumer, 1).front().offset == 1);
  }
  SECTION("close") {
    consumer.close(1h).value();
    CHECK(committed() == 1);
  }
}

TEST_CASE_METHOD(TwoTopics, "an offset that an open transaction holds delays no other partition") {
  config.auto_offset_reset = GENERATE(OffsetReset::earliest, OffsetReset::latest);
  Producer producer = Producer::open({.client = client_config(), .transactional_id = unique_name("tx")}).value();
  producer.init_transactions().value();
  producer.begin_transaction().value();
  producer.send_offsets_to_transaction({{troubled, {0}}}, {.group_id = config.group_id}).value();
  fill(healthy, 1);
  fill(troubled, 1);
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({healthy, troubled}).value();
  CHECK(read(consumer, 1).front().topic == healthy.topic);
  consumer.commit().value();
  producer.commit_transaction().value();
  CHECK(read(consumer, 1).front().topic == troubled.topic);
}

TEST_CASE_METHOD(TwoTopics, "a lookup that includes a missing partition fails at once, and creates nothing") {
  const TopicPartition missing =
      GENERATE(false, true) ? TopicPartition{healthy.topic, 1} : TopicPartition{unique_name("no"), 0};
  const auto check = [&](const auto& result) {
    CHECK((result.error().code() == ErrorCode::unknown_topic_or_partition && result.error().topic() == missing.topic));
  };
  ConsumerConfig creating = config;
  creating.allow_auto_create_topics = true;
  Consumer consumer = Consumer::open(creating).value();
  check(consumer.beginning_offsets({healthy, missing}));
  check(consumer.end_offsets({healthy, missing}));
  check(consumer.offsets_for_times({{healthy, 0}, {missing, 0}}));
  check(admin.beginning_offsets({healthy, missing}, 1h));
  check(admin.end_offsets({healthy, missing}, 1h));
  consumer = Consumer::open(config).value();
  consumer.assign({healthy, missing}).value();
  check(consumer.position(missing));
}

TEST_CASE_METHOD(TwoTopics, "a lookup is not misled by what the consumer knew of a topic") {
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({healthy, troubled}).value();
  consumer.position(troubled).value();
  admin.create_partitions(healthy.topic, 2).value();
  CHECK(consumer.end_offsets({{healthy.topic, 1}}).value().size() == 1);
  admin.delete_topic(troubled.topic).value();
  repeat_until("the lookup failed", [&] { return !consumer.end_offsets({troubled}); });
  CHECK(consumer.end_offsets({troubled}).error().code() == ErrorCode::unknown_topic_or_partition);
}

TEST_CASE_METHOD(TwoTopics, "a commit with metadata above 4,096 bytes stores nothing") {
  Consumer consumer = Consumer::open(config).value();
  Offsets offsets{{healthy, {1}}, {troubled, {1, -1, std::string(4097, 'x')}}};
  CHECK_THAT(consumer.commit(offsets).error().message(), mentions("4096 bytes, not 4097"));
  CHECK(consumer.commit_async(offsets).error().code() == ErrorCode::offset_metadata_too_large);
  CHECK(admin.alter_group_offsets(config.group_id, offsets).error().code() == ErrorCode::offset_metadata_too_large);
  CHECK(admin.list_group_offsets(config.group_id).value().empty());
  offsets.at(troubled).metadata.pop_back();
  consumer.commit(offsets).value();
  admin.alter_group_offsets(config.group_id, offsets).value();
  CHECK(consumer.committed({healthy, troubled}).value() == offsets);
}

TEST_CASE_METHOD(TwoTopics, "a poll without a limit outlasts default.api.timeout.ms, and a second close does nothing") {
  config.client.default_api_timeout = 0ms;
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({healthy}).value();
  auto polled = std::async(std::launch::async, [&] { return consumer.poll({}); });
  fill(healthy, 1);
  CHECK(polled.get().value().size() == 1);
  consumer.close().value();
  CHECK(consumer.close().has_value());
}

}  // namespace
}  // namespace weir::test::missing_test
