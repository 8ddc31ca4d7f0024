// Weir's consumer and producer, on their default settings.

#include <chrono>
#include <cstdlib>
#include <optional>
#include <vector>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tools/benchmarks/latency.hpp"
#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/payload.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

ClientConfig client_config(const Job& job) {
  ClientConfig config{.bootstrap_servers = {job.bootstrap}};
  if (!job.ca.empty()) {
    config.security_protocol = SecurityProtocol::ssl;
    config.ssl.truststore_location = job.ca;
  }
  return config;
}

Consumer open_consumer(const Job& job, const std::string& topic) {
  ConsumerConfig config{.client = client_config(job), .auto_offset_reset = OffsetReset::earliest};
  if (::secure_getenv("READ_UNCOMMITTED")) config.isolation_level = IsolationLevel::read_uncommitted;
  auto consumer = Consumer::open(config).value();
  std::vector<TopicPartition> partitions;
  partitions.reserve(job.partitions);
  for (std::int32_t partition = 0; partition < job.partitions; ++partition) partitions.push_back({topic, partition});
  consumer.assign(partitions).value();
  return consumer;
}

Producer open_producer(const Job& job, std::optional<std::chrono::milliseconds> linger = {}) {
  const Properties settings{{"bootstrap.servers", job.bootstrap}, {"compression.type", job.codec}};
  ProducerConfig config = ProducerConfig::from_properties(settings).value();
  config.client = client_config(job);
  if (linger) config.linger = *linger;
  return Producer::open(config).value();
}

void consume(const Job& job) {
  const Stopwatch stopwatch;
  Consumer consumer = open_consumer(job, job.topic);
  Tally tally;
  while (tally.records < job.records) {
    const Records records = consumer.poll(1s).value();
    for (const RecordView& record : records) tally.add(record.key.value(), record.value.value());
  }
  stopwatch.stop(tally);
  consumer.close().value();
}

void produce(const Job& job) {
  PayloadFile payloads(job);
  const std::string topic = job.output();
  const bool one_at_a_time = ::secure_getenv("SINGLE_SENDS") != nullptr;
  std::uint64_t delivered = 0;
  const auto count = [&delivered](const Delivery& delivery) { delivered += delivery.error == nullptr ? 1 : 0; };
  const Stopwatch stopwatch;
  Producer producer = open_producer(job);
  Tally tally;
  std::vector<ProducerRecord> records;
  while (tally.records < job.records) {
    records.clear();
    while (records.size() < records_per_call && tally.records < job.records) {
      const auto [key, value] = payloads.next();
      records.push_back({.topic = topic, .key = key, .value = value});
      tally.add(key, value);
    }
    if (one_at_a_time) {
      for (const ProducerRecord& record : records) producer.send(record, count).value();
    } else {
      producer.send(records, [count](std::size_t, const Delivery& delivery) { count(delivery); }).result.value();
    }
  }
  producer.flush().value();
  if (delivered != job.records) throw std::runtime_error("some records were not reported as delivered");
  stopwatch.stop(tally);
  producer.close().value();
}

void require_delivery(const Delivery& delivery) {
  if (delivery.error != nullptr) throw Exception(*delivery.error);
}

void latency(const Job& job) {
  const std::string topic = job.output();
  Producer producer = open_producer(job, 0ms);
  Consumer consumer = open_consumer(job, topic);
  measure_latency(
      job,
      [&](std::string_view key, std::string_view value) {
        producer.send({.topic = topic, .key = key, .value = value}, require_delivery).value();
      },
      [&](const Arrival& arrived) {
        const Records records = consumer.poll(1s).value();
        for (const RecordView& record : records) arrived(record.key.value(), record.value.value());
      });
  producer.close().value();
}

void idle(const Job& job) {
  auto consumer = Consumer::open({.client = client_config(job), .group_id = job.run}).value();
  consumer.subscribe({job.output()}).value();
  while (consumer.assignment().empty()) consumer.poll(100ms).value();
  const Stopwatch stopwatch;
  for (auto waited = 0ms; waited < idle_time; waited += 100ms) consumer.poll(100ms).value();
  stopwatch.stop({});
  consumer.close().value();
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, WEIR_VERSION,
                     {{"consume", consume}, {"produce", produce}, {"latency", latency}, {"idle", idle}});
}
