// Weir's consumer and producer, on their default settings.

#include <chrono>
#include <cstdlib>
#include <vector>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tools/benchmarks/latency.hpp"
#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/payload.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

Consumer open_consumer(const Job& job, const std::string& topic) {
  ConsumerConfig config{.client = {.bootstrap_servers = {job.bootstrap}}, .auto_offset_reset = OffsetReset::earliest};
  if (::secure_getenv("READ_UNCOMMITTED")) config.isolation_level = IsolationLevel::read_uncommitted;
  auto consumer = Consumer::open(config).value();
  std::vector<TopicPartition> partitions;
  partitions.reserve(job.partitions);
  for (std::int32_t partition = 0; partition < job.partitions; ++partition) partitions.push_back({topic, partition});
  consumer.assign(partitions).value();
  return consumer;
}

Producer open_producer(const Job& job) {
  const Properties settings{{"bootstrap.servers", job.bootstrap}, {"compression.type", job.codec}};
  return Producer::open(ProducerConfig::from_properties(settings).value()).value();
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
  const Stopwatch stopwatch;
  Producer producer = open_producer(job);
  Tally tally;
  while (tally.records < job.records) {
    const auto [key, value] = payloads.next();
    producer.send({.topic = topic, .key = key, .value = value}).value();
    tally.add(key, value);
  }
  producer.flush().value();
  stopwatch.stop(tally);
  producer.close().value();
}

void latency(const Job& job) {
  const std::string topic = job.output();
  Producer producer = open_producer(job);
  Consumer consumer = open_consumer(job, topic);
  measure_latency(
      job,
      [&](std::string_view key, std::string_view value) {
        producer.send({.topic = topic, .key = key, .value = value}).value();
      },
      [&](const Arrival& arrived) {
        const Records records = consumer.poll(1s).value();
        for (const RecordView& record : records) arrived(record.key.value(), record.value.value());
      });
  producer.close().value();
}

void idle(const Job& job) {
  auto consumer = Consumer::open({.client = {.bootstrap_servers = {job.bootstrap}}, .group_id = job.run}).value();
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
