// librdkafka, tuned as its experts would. It also writes the topics that every client then reads.

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <librdkafka/rdkafka.h>

#include "tools/benchmarks/latency.hpp"
#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/payload.hpp"

namespace weir::bench {
namespace {

template <auto Destroy>
struct Deleter {
  void operator()(auto* object) const { Destroy(object); }
};

template <class T, auto Destroy>
using Owned = std::unique_ptr<T, Deleter<Destroy>>;

using Client = Owned<rd_kafka_t, rd_kafka_destroy>;
using Config = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using Settings = std::map<std::string, std::string>;

void check(rd_kafka_resp_err_t error) {
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) throw std::runtime_error(rd_kafka_err2str(error));
}

Config make_config(const Job& job, Settings settings) {
  settings["bootstrap.servers"] = job.bootstrap;
  if (!job.ca.empty()) settings.insert({{"security.protocol", "ssl"}, {"ssl.ca.location", job.ca}});
  Config config(rd_kafka_conf_new());
  std::array<char, 512> error{};
  for (const auto& [key, value] : settings) {
    if (rd_kafka_conf_set(config.get(), key.c_str(), value.c_str(), error.data(), error.size()) != RD_KAFKA_CONF_OK) {
      throw std::runtime_error(error.data());
    }
  }
  return config;
}

Client open(rd_kafka_type_t type, Config config) {
  std::array<char, 512> error{};
  Client client(rd_kafka_new(type, config.release(), error.data(), error.size()));
  if (!client) throw std::runtime_error(error.data());
  return client;
}

Settings consumer_settings() {
  Settings settings{{"group.id", "bench"},
                    {"enable.auto.commit", "false"},
                    {"enable.auto.offset.store", "false"},
                    {"isolation.level", "read_uncommitted"},
                    {"check.crcs", "true"},
                    {"max.partition.fetch.bytes", "131072"}};
  // Before 2.2 a full queue stops fetching for a second, so there the queue has to be large.
  if (rd_kafka_version() >= 0x02020000) {
    settings.insert({{"fetch.queue.backoff.ms", "1"}, {"queued.min.messages", "10000"}});
  } else {
    settings.insert({{"queued.min.messages", "1000000"}, {"queued.max.messages.kbytes", "262144"}});
  }
  return settings;
}

Client open_consumer(const Job& job, const std::string& topic) {
  Client consumer = open(RD_KAFKA_CONSUMER, make_config(job, consumer_settings()));
  const Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy> partitions(
      rd_kafka_topic_partition_list_new(job.partitions));
  for (std::int32_t partition = 0; partition < job.partitions; ++partition) {
    rd_kafka_topic_partition_list_add(partitions.get(), topic.c_str(), partition)->offset = 0;
  }
  check(rd_kafka_assign(consumer.get(), partitions.get()));
  return consumer;
}

std::string_view key_of(const rd_kafka_message_t& message) {
  return {static_cast<const char*>(message.key), message.key_len};
}

std::string_view value_of(const rd_kafka_message_t& message) {
  return {static_cast<const char*>(message.payload), message.len};
}

/// An idempotent producer for one topic, with a callback for every record.
class Writer {
 public:
  Writer(const Job& job, const std::string& topic, Settings settings) {
    settings.insert(
        {{"enable.idempotence", "true"}, {"compression.type", job.codec}, {"partitioner", "murmur2_random"}});
    Config config = make_config(job, std::move(settings));
    rd_kafka_conf_set_opaque(config.get(), this);
    rd_kafka_conf_set_dr_msg_cb(config.get(), [](rd_kafka_t*, const rd_kafka_message_t* message, void* opaque) {
      auto& writer = *static_cast<Writer*>(opaque);
      if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
        ++writer.delivered_;
      } else {
        writer.failure_ = message->err;
      }
    });
    producer_ = open(RD_KAFKA_PRODUCER, std::move(config));
    topic_.reset(rd_kafka_topic_new(producer_.get(), topic.c_str(), nullptr));
  }

  void send(std::string_view key, std::string_view value, std::int32_t partition = RD_KAFKA_PARTITION_UA) {
    while (rd_kafka_produce(topic_.get(), partition, RD_KAFKA_MSG_F_COPY, const_cast<char*>(value.data()), value.size(),
                            key.data(), key.size(), nullptr) != 0) {
      if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) check(rd_kafka_last_error());
      poll(1);
    }
  }

  /// The values must outlive the producer, which does not copy them.
  void send(std::span<rd_kafka_message_t> messages) {
    while (true) {
      const int count = static_cast<int>(messages.size());
      messages =
          messages.subspan(rd_kafka_produce_batch(topic_.get(), RD_KAFKA_PARTITION_UA, 0, messages.data(), count));
      if (messages.empty()) return;
      // Once the queue is full it refuses all the rest. It has room again when deliveries have been reported.
      for (rd_kafka_message_t& message : messages) {
        if (message.err != RD_KAFKA_RESP_ERR__QUEUE_FULL) throw std::runtime_error("librdkafka refused a record");
        message.err = RD_KAFKA_RESP_ERR_NO_ERROR;
      }
      poll(1);
    }
  }

  void poll(int milliseconds) {
    rd_kafka_poll(producer_.get(), milliseconds);
    check(failure_);
  }

  /// Returns how many records have been delivered in all.
  std::uint64_t flush() {
    check(rd_kafka_flush(producer_.get(), 300'000));
    check(failure_);
    return delivered_;
  }

 private:
  std::uint64_t delivered_ = 0;
  rd_kafka_resp_err_t failure_ = RD_KAFKA_RESP_ERR_NO_ERROR;
  Client producer_;
  Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
};

void consume(const Job& job) {
  const Stopwatch stopwatch;
  const Client consumer = open_consumer(job, job.topic);
  const Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue(rd_kafka_queue_get_consumer(consumer.get()));

  Tally tally;
  std::array<rd_kafka_message_t*, 1000> batch{};
  while (tally.records < job.records) {
    // The call waits until it has as many as were asked for.
    const auto wanted = std::min<std::uint64_t>(batch.size(), job.records - tally.records);
    const auto received = rd_kafka_consume_batch_queue(queue.get(), 1000, batch.data(), wanted);
    if (received < 0) check(rd_kafka_last_error());
    for (rd_kafka_message_t* message : std::span(batch).first(received)) {
      check(message->err);
      tally.add(key_of(*message), value_of(*message));
      rd_kafka_message_destroy(message);
    }
  }
  stopwatch.stop(tally);
}

void produce(const Job& job) {
  PayloadFile payloads(job);
  const Stopwatch stopwatch;
  // A short queue stays in the processor's caches.
  Writer writer(job, job.output(), {{"linger.ms", "5"}, {"queue.buffering.max.messages", "20000"}});
  Tally tally;
  std::vector<rd_kafka_message_t> messages;
  while (tally.records < job.records) {
    messages.clear();
    while (messages.size() < records_per_call && tally.records < job.records) {
      const auto [key, value] = payloads.next();
      rd_kafka_message_t& message = messages.emplace_back();
      message.key = const_cast<char*>(key.data());
      message.key_len = key.size();
      message.payload = const_cast<char*>(value.data());
      message.len = value.size();
      tally.add(key, value);
    }
    writer.send(messages);
  }
  if (writer.flush() != job.records) throw std::runtime_error("some records were not reported as delivered");
  stopwatch.stop(tally);
}

void latency(const Job& job) {
  Writer writer(job, job.output(), {{"linger.ms", "0"}, {"socket.nagle.disable", "true"}});
  const Client consumer = open_consumer(job, job.output());
  measure_latency(
      job,
      [&](std::string_view key, std::string_view value) {
        writer.send(key, value);
        writer.poll(0);
      },
      [&](const Arrival& arrived) {
        const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(rd_kafka_consumer_poll(consumer.get(), 1000));
        if (!message) return;
        check(message->err);
        arrived(key_of(*message), value_of(*message));
      });
  writer.flush();
}

void load(const Job& job) {
  const Stopwatch stopwatch;
  // With this much room and patience the batches are full however many partitions there are.
  Writer writer(job, job.topic,
                {{"batch.size", "65536"}, {"linger.ms", "5000"}, {"queue.buffering.max.messages", "1000000"}});
  Tally tally;
  Payloads payloads(job.value_size);
  while (tally.records < job.records) {
    const std::string_view key = payloads.next_key();
    const std::string_view value = payloads.next_value();
    writer.send(key, value, static_cast<std::int32_t>(tally.records % job.partitions));
    tally.add(key, value);
  }
  writer.flush();
  stopwatch.stop(tally);
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, rd_kafka_version_str(),
                     {{"consume", consume}, {"produce", produce}, {"latency", latency}, {"load", load}});
}
