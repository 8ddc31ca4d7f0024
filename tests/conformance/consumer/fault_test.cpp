#include <fstream>

#include <weir/admin.hpp>

#include "tests/conformance/consumer/members.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

struct Faults {
  Faults() { client.log_level = LogLevel::error; }

  std::int32_t leader_of(const TopicPartition& partition) const {
    return Admin::open(client)
        .value()
        .describe_topic(partition.topic)
        .value()
        .partitions.at(partition.partition)
        .leader;
  }

  FaultCluster cluster;
  ClientConfig client = cluster.client_config();
};

TEST_CASE_METHOD(Faults, "a batch that is damaged on the broker's disk is reported, and never skipped", "[real]") {
  const TopicPartition partition{create_topic(1, {}, client), 0};
  for (const int first : {1000, 2000, 3000}) fill(partition, 3, first, client);
  {
    std::fstream log(cluster.first_segment(leader_of(partition), partition),
                     std::ios::in | std::ios::out | std::ios::binary);
    const std::string bytes(std::istreambuf_iterator<char>(log), {});
    REQUIRE(bytes.find("2001") != std::string::npos);
    log.seekp(static_cast<std::streamoff>(bytes.find("2001"))).put('9');
  }

  Consumer consumer = Consumer::open(consumer_config("", client)).value();
  consumer.assign({partition}).value();
  CHECK(read(consumer, 3).back().value == "1002");
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Error error = next_error(consumer);
    CHECK(error.code() == ErrorCode::corrupt_batch);
    CHECK_THAT(error.message(), mentions("checksum") && mentions(to_string(partition) + ", offset 3"));
    CHECK(consumer.position(partition).value() == 3);
  }
  consumer.seek(partition, 6).value();
  CHECK(read(consumer, 3).front().value == "3000");
  Admin::open(client).value().delete_topic(partition.topic).value();
}

TEST_CASE_METHOD(Faults, "a group reads and commits on while each broker in turn is killed") {
  const std::string topic = create_topic(3, {}, client);
  Members group;
  const ConsumerConfig config = consumer_config(unique_name("group"), client);
  Member& member = group.add(config, {topic});
  group.settle_at({3});

  // So the coordinator, the bootstrap server and each leader die once.
  for (const int node : {1, 2, 3}) {
    cluster.kill(node);
    for (const int number : {0, 1, 2}) fill({topic, number}, 100, (node - 1) * 100, client);
    group.poll_until("all is read", [&] { return std::ssize(member.records) >= node * 300; });
    member.consumer.commit().value();
    cluster.start(node);
    repeat_until("it is in sync again", [&, admin = std::make_shared<Admin>(Admin::open(client).value())] {
      member.poll();
      return std::ranges::all_of(admin->list_topics().value(), [](const TopicDescription& description) {
        return std::ranges::all_of(description.partitions,
                                   [](const auto& one) { return one.in_sync_replicas.size() == one.replicas.size(); });
      });
    });
  }

  std::array<int, 3> next{};
  for (const Record& record : member.records) {
    if (record.value != std::to_string(next.at(record.partition)++)) FAIL("at offset " << record.offset);
  }
  CHECK(next == std::array{300, 300, 300});
  CHECK(member.callbacks == std::vector<std::string>{"assigned 3"});

  // A partition whose leader has changed since its first record tells a position from that epoch where the epoch ended.
  const auto last = std::ranges::find_if(member.records, [&](const Record& record) {
    return std::ranges::any_of(member.records, [&](const Record& later) {
      return later.partition == record.partition && later.offset == record.offset + 1 &&
             later.leader_epoch > record.leader_epoch;
    });
  });
  REQUIRE(last != member.records.end());
  const TopicPartition moved{topic, last->partition};
  ConsumerConfig strict = consumer_config("", client);
  strict.auto_offset_reset = OffsetReset::none;
  Consumer reader = Consumer::open(strict).value();
  reader.assign({moved}).value();
  reader.seek(moved, OffsetAndMetadata{last->offset + 50, last->leader_epoch}).value();
  const Error truncation = next_error(reader);
  CHECK(truncation.code() == ErrorCode::log_truncated);
  CHECK(truncation.offset() == last->offset + 1);
}

}  // namespace
}  // namespace weir::test
