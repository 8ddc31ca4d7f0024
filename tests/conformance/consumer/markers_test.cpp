#include <string>
#include <vector>

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tests/conformance/consumer/consuming.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// A transactional producer of one partition. Each record's value is its label, padded to 200 bytes.
class Transactor {
 public:
  Transactor(const ClientConfig& cluster, std::string topic)
      : topic_(std::move(topic)),
        producer_(Producer::open({.client = cluster,
                                  .batch_size = 16'384,
                                  .transactional_id = unique_name("tx"),
                                  .transaction_timeout = 10min})
                      .value()) {
    producer_.init_transactions().value();
  }

  void begin(char label, int count) {
    producer_.begin_transaction().value();
    for (int i = 0; i < count; ++i) producer_.send({.topic = topic_, .value = std::string(200, label)}).value();
    producer_.flush().value();
  }
  void end(bool commits) { (commits ? producer_.commit_transaction() : producer_.abort_transaction()).value(); }

 private:
  std::string topic_;
  Producer producer_;
};

/// The labels of all records up to one that is labelled `last`.
std::string labels_until(Consumer& consumer, char last) {
  std::string labels;
  repeat_until("the last record came", [&] {
    for (const RecordView& record : consumer.poll(100ms).value()) labels += record.value->front();
    return labels.find(last) != std::string::npos;
  });
  return labels;
}

// A follower that catches up on many transactions at once indexes the aborted ones wrongly, and as a leader then
// leaves most of them out of its answers.
TEST_CASE("no aborted record is delivered from a broker that has caught up on its transactions") {
  FaultCluster cluster;
  ClientConfig client = cluster.client_config();
  client.log_level = LogLevel::error;
  const TopicPartition partition{create_topic(1, {}, client), 0};
  Admin admin = Admin::open(client).value();
  const auto described = [&] { return admin.describe_topic(partition.topic).value().partitions.at(0); };
  const std::vector<std::int32_t> replicas = described().replicas;

  cluster.kill(replicas[1]);
  Transactor first(client, partition.topic);
  for (int number = 1; number <= 300; ++number) {
    first.begin(number % 5 == 0 ? 'a' : 'c', 10);
    first.end(number % 5 != 0);
  }
  Transactor second(client, partition.topic);
  second.begin('z', 1);
  second.end(true);
  cluster.start(replicas[1]);
  cluster.stop(replicas[0]);
  repeat_until("the follower led", [&] { return described().leader == replicas[1]; });

  Consumer consumer =
      Consumer::open(
          {.client = client, .auto_offset_reset = OffsetReset::earliest, .max_partition_fetch_bytes = 30'000})
          .value();
  consumer.assign({partition}).value();
  CHECK(labels_until(consumer, 'z') == std::string(2400, 'c') + 'z');
}

TEST_CASE("a transaction is delivered while its marker lies behind one that stays open, whatever its size") {
  const TopicPartition partition{create_topic(1), 0};
  Transactor early(client_config(), partition.topic);
  Transactor late(client_config(), partition.topic);
  ConsumerConfig config = consumer_config();
  config.max_partition_fetch_bytes = 30'000;
  // The smaller has no room for either transaction.
  config.fetch_buffer_max_bytes = GENERATE(100'000, 100'000'000);
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({partition}).value();

  early.begin('c', 2000);
  late.begin('a', 2000);
  early.end(true);
  CHECK(read(consumer, 2000).back().value == std::string(200, 'c'));
  CHECK(consumer.poll(200ms)->empty());
  CHECK(consumer.current_lag(partition) == 0);

  early.begin('z', 1);
  late.end(false);
  late.begin('a', 1);
  early.end(true);
  CHECK(labels_until(consumer, 'z') == "z");
  late.end(false);
}

}  // namespace
}  // namespace weir::test
