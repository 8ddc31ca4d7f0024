#include "tests/conformance/transactions/transacting.hpp"

#include <chrono>
#include <utility>

namespace weir::test {

using namespace std::chrono_literals;

std::vector<int> transaction_protocols() { return broker_is_at_least(4, 0) ? std::vector{2, 1} : std::vector{1}; }

ClientConfig cluster_with_protocol(int protocol) {
  return protocol == transaction_protocols().front() ? client_config() : transactions_v1_config();
}

Producer initialized(const ProducerConfig& config) {
  Producer producer = Producer::open(config).value();
  producer.init_transactions().value();
  return producer;
}

ConsumerConfig committed_reader(const ClientConfig& cluster, std::string group_id) {
  return {.client = cluster,
          .group_id = std::move(group_id),
          .auto_offset_reset = OffsetReset::earliest,
          .enable_auto_commit = false,
          .isolation_level = IsolationLevel::read_committed,
          .heartbeat_interval = 100ms,
          .fetch_max_wait = 10ms};
}

void repeat_until(const std::string& what, const std::function<bool()>& step) {
  const auto deadline = std::chrono::steady_clock::now() + 1min;
  while (!step()) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("waited in vain until " << what);
  }
}

std::vector<Record> read_to(Consumer& consumer, const TopicPartition& partition, std::int64_t end) {
  std::vector<Record> records;
  repeat_until("the position was " + std::to_string(end), [&] {
    if (consumer.position(partition).value() >= end) return true;
    for (const RecordView& record : consumer.poll(20ms).value()) records.push_back(record.to_owned());
    return false;
  });
  return records;
}

// Markers are written after a commit or an abort has returned.
Strings settled_values(const ClientConfig& cluster, const TopicPartition& partition) {
  Consumer all = Consumer::open({.client = cluster, .isolation_level = IsolationLevel::read_uncommitted}).value();
  Consumer committed = Consumer::open(committed_reader(cluster)).value();
  std::int64_t end = 0;
  repeat_until("no transaction was open", [&] {
    end = committed.end_offsets({partition})->at(partition);
    return end == all.end_offsets({partition})->at(partition);
  });
  committed.assign({partition}).value();
  Strings values;
  for (const Record& record : read_to(committed, partition, end)) values.push_back(record.value.value());
  return values;
}

}  // namespace weir::test
