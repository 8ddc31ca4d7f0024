#include "tests/model/clients.hpp"

#include <chrono>
#include <span>
#include <tuple>

namespace weir::model {
namespace {

using namespace std::chrono_literals;

constexpr int events_per_burst = 5;
constexpr int transactions_per_abort = 5;

/// No fault lasts long enough to excuse an error that cannot be retried.
Records poll_records(Consumer& consumer, const std::stop_token& stop) {
  auto records = consumer.poll({500ms, stop});
  if (records || stop.stop_requested() || records.error().recovery() == Recovery::retry) {
    return records ? std::move(*records) : Records();
  }
  throw Exception(records.error());
}

Result<void> until_settled(const auto& call) {
  Result<void> done = call();
  while (!done && done.error().recovery() == Recovery::retry && !testing::has_crashed()) done = call();
  return done;
}

class Copier {
 public:
  Copier(const ConsumerConfig& reading, ProducerConfig writing, Journal& journal)
      : consumer_(Consumer::open(reading).value()), config_(std::move(writing)), journal_(journal) {}

  void run(const std::stop_token& stop) {
    consumer_.subscribe({"events"}).value();
    while (!stop.stop_requested()) copy_with_new_producer(stop);
    std::ignore = consumer_.close();
  }

 private:
  /// Returns early if the producer is finished, such as after a transaction that timed out.
  void copy_with_new_producer(const std::stop_token& stop) {
    auto producer = Producer::open(config_).value();
    if (!until_settled([&] { return producer.init_transactions(); })) return;
    // Only the group knows how the last producer's last transaction ended.
    const auto partitions = consumer_.assignment();
    Offsets committed = consumer_.committed(partitions).value();
    for (const TopicPartition& partition : partitions) consumer_.seek(partition, committed[partition].offset).value();

    while (!stop.stop_requested()) {
      const Records records = poll_records(consumer_, stop);
      if (!records.empty() && !transact(producer, records)) return producer.abandon();
    }
    std::ignore = producer.close();
  }

  Result<void> transact(Producer& producer, const Records& records) {
    const std::string name = std::to_string(life_) + "." + std::to_string(++transactions_);
    Result<void> done = producer.begin_transaction();
    for (const RecordView& record : records) {
      const std::string value = std::string(*record.value) + "@" + name;
      if (done) done = producer.send({.topic = "copies", .partition = record.partition, .value = value});
    }
    if (done) done = producer.send_offsets_to_transaction(records.next_offsets(), consumer_.group_metadata());
    if (done && transactions_ % transactions_per_abort == 0) {
      std::ignore = producer.flush();
    } else if (done) {
      done = until_settled([&] { return producer.commit_transaction(); });
      if (testing::has_crashed()) return done;
      if (done) journal_.committed_transactions.insert(name);
      if (done || done.error().recovery() == Recovery::fatal) return done;
    }
    if (!testing::has_crashed()) journal_.aborted_transactions.insert(name);
    for (const PartitionRecords& part : records.partitions()) {
      if (!part.records.empty()) consumer_.seek(part.partition, part.records.front().offset).value();
    }
    return until_settled([&] { return producer.abort_transaction(); });
  }

  Consumer consumer_;
  ProducerConfig config_;
  Journal& journal_;
  int life_ = ++journal_.lives;
  std::int64_t transactions_ = 0;
};

}  // namespace

void produce_events(const ProducerConfig& config, Journal& journal, const std::stop_token& stop) {
  const int life = ++journal.lives;
  auto producer = Producer::open(config).value();
  while (!stop.stop_requested()) {
    for (int i = 0; i < events_per_burst && !journal.is_input_over; ++i) {
      const std::int64_t number = std::ssize(journal.senders);
      journal.senders[number] = life;
      const auto report = [&journal, number](const Delivery& delivery) {
        if (testing::has_crashed()) return;
        if (delivery.error == nullptr) journal.acknowledged[number] = {delivery.partition, delivery.offset};
        if (delivery.persistence == Persistence::not_persisted) journal.not_persisted.insert(number);
      };
      const std::string key = std::to_string(number % 7);
      const std::string value = std::to_string(number);
      if (!producer.send({.topic = "events", .key = key, .value = value}, report)) journal.not_persisted.insert(number);
    }
    testing::sleep_for(150ms, stop);
  }
  std::ignore = producer.close();
}

void consume_topic(const ConsumerConfig& config, const std::string& topic, Journal& journal,
                   const std::stop_token& stop) {
  std::map<std::int32_t, std::size_t> runs;
  auto consumer = Consumer::open(config).value();
  const auto assigned = [&](std::span<const TopicPartition> partitions) {
    for (const TopicPartition& partition : partitions) {
      runs[partition.partition] = journal.runs.size();
      journal.runs.push_back({topic});
    }
  };
  const auto commit = [&](auto /*partitions*/) {
    if (!config.enable_auto_commit) std::ignore = consumer.commit(2s);
  };
  consumer.subscribe({topic}, {.assigned = assigned, .revoked = commit, .lost = [](auto /*partitions*/) {}}).value();
  while (!stop.stop_requested()) {
    const Records records = poll_records(consumer, stop);
    if (testing::has_crashed()) return;
    for (const RecordView& record : records) {
      journal.read[topic][{record.partition, record.offset}] = *record.value;
      journal.runs[runs.at(record.partition)].places.push_back({record.partition, record.offset});
    }
    if (!config.enable_auto_commit && !records.empty()) std::ignore = consumer.commit_async();
  }
  std::ignore = consumer.close();
}

void copy_events(const ConsumerConfig& reading, const ProducerConfig& writing, Journal& journal,
                 const std::stop_token& stop) {
  Copier(reading, writing, journal).run(stop);
}

}  // namespace weir::model
