#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "producer/src/batching/topic_watcher.hpp"
#include "producer/src/sending/sender.hpp"
#include "protocol/src/messages/init_producer_id.hpp"
#include "protocol/src/messages/produce.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/fake_metadata.hpp"
#include "tests/support/fake_outbox.hpp"

namespace weir::test {

using Produce = Sent<protocol::ProduceRequest>;
using Strings = std::vector<std::string>;

/// What a delivery callback was told.
struct Report {
  std::string value;
  std::int32_t partition = -1;
  std::int64_t offset = -1;
  Timestamp timestamp = no_timestamp;
  Persistence persistence = Persistence::unknown;
  std::optional<Error> error;
};

/// A producer's parts without its threads, in virtual time. The topic "t" starts with one partition on broker 1.
struct ProducerRig {
  static constexpr std::int64_t producer_id = 77;
  static constexpr Uuid topic_id{{1}};

  explicit ProducerRig(ProducerConfig settings = {.linger = {}}) : config(std::move(settings)) { lead({1}); }

  /// Gives "t" these leaders, under a new leader epoch.
  void lead(const std::vector<client::NodeId>& leaders, Uuid id = topic_id) {
    metadata.set_topic("t", leaders, ++leader_epoch, id);
    watcher.poll(now, outbox);
  }

  producer::Appended append(const ProducerRecord& record, DeliveryCallback callback = {}) {
    producer::MemoryBudget::Claim claim;
    return accumulator.append(record.topic, record.partition,
                              {record.timestamp.value_or(1000), record.key, record.value, record.headers},
                              {.callback = callback ? &callback : nullptr}, claim);
  }

  /// Appends a record whose delivery ends up in `reports`.
  producer::Appended add(const std::string& value, std::optional<std::int32_t> partition = 0, NullableBytes key = {}) {
    return append({.topic = "t", .partition = partition, .key = key, .value = value}, [this, value](const Delivery& d) {
      reports.push_back(
          {value, d.partition, d.offset, d.timestamp, d.persistence, d.error ? std::optional(*d.error) : std::nullopt});
    });
  }

  /// Does what the network, compression and application threads would do by then.
  void step(client::Millis elapsed = {}) {
    now += elapsed;
    do {
      for (producer::BatchPtr& batch : std::exchange(to_compress, {})) {
        batch->encode(config.compression_type, compressor);
        accumulator.add_encoded(std::move(batch));
      }
      for (const producer::SplitRequest& split : std::exchange(to_split, {})) {
        sender.handle(split, producer::halve(*split.bytes, compressor));
      }
      watcher.poll(now, outbox);
      sender.poll(now, outbox);
    } while (!to_compress.empty() || sender.next_deadline() <= now || grant_producer_id());
    if (runs_callbacks) deliveries.run_callbacks();
  }

  bool grant_producer_id() {
    if (!grants_producer_ids || outbox.count<protocol::InitProducerIdRequest>() == 0) return false;
    outbox.take<protocol::InitProducerIdRequest>().reply(
        {.producer_id = producer_id + producer_ids_granted++, .producer_epoch = first_epoch}, now);
    return true;
  }

  /// Makes one batch of `values` for partition 0.
  void send(const Strings& values) {
    for (const std::string& value : values) add(value);
    accumulator.seal_all();
    step();
  }

  /// Delivers one record, after which partition 0 may have several batches in flight. The next sequence is 1.
  void warm_up() {
    send({"warm-up"});
    accept(take(), 0);
    reports.clear();
  }

  std::size_t requests() const { return outbox.count<protocol::ProduceRequest>(); }
  Produce take() { return outbox.take<protocol::ProduceRequest>(); }

  /// Gives every partition of the request the same answer.
  void answer(Produce request, protocol::ProduceResponse::Partition partition,
              protocol::ProduceResponse response = {}) {
    for (const auto& topic : request->topic_data) {
      response.responses.push_back({topic.name, topic.topic_id});
      for (const auto& data : topic.partition_data) {
        partition.index = data.index;
        response.responses.back().partition_responses.push_back(partition);
      }
    }
    request.reply(std::move(response), now);
    step();
  }
  void accept(Produce request, std::int64_t offset) { answer(std::move(request), {.base_offset = offset}); }
  void refuse(Produce request, ErrorCode code) { answer(std::move(request), {.error_code = code, .base_offset = -1}); }

  Strings reported_values() const {
    Strings values;
    for (const Report& report : reports) values.push_back(report.value);
    return values;
  }

  const ProducerConfig config;
  client::Time now{std::chrono::hours(1)};
  std::int32_t leader_epoch = 0;
  bool runs_callbacks = true;
  bool grants_producer_ids = true;
  std::int16_t first_epoch = 0;
  int producer_ids_granted = 0;
  int wakes = 0;
  std::optional<Error> connection_failure;
  std::vector<Report> reports;
  std::vector<producer::BatchPtr> to_compress;
  std::vector<producer::SplitRequest> to_split;
  protocol::Compressor compressor;

  FakeMetadata metadata;
  FakeOutbox outbox;
  producer::Progress progress;
  producer::MemoryBudget memory{static_cast<std::size_t>(config.buffer_memory), progress};
  producer::DeliveryQueue deliveries{config, memory, progress, {}};
  producer::Accumulator accumulator{
      config,
      memory,
      deliveries,
      {.now = [this] { return now; },
       .wake_sender = [this] { ++wakes; },
       .compress = [this](producer::BatchPtr batch) { to_compress.push_back(std::move(batch)); }},
      0};
  producer::TopicWatcher watcher{config, metadata, accumulator, progress};
  producer::Sender sender{config,
                          accumulator,
                          deliveries,
                          metadata,
                          watcher,
                          {.split = [this](producer::SplitRequest split) { to_split.push_back(std::move(split)); },
                           .connection_failure = [this] { return connection_failure; }},
                          {}};
};

/// The request's first batch.
inline std::string_view bytes_of(const Produce& request) {
  return *request->topic_data.at(0).partition_data.at(0).records;
}

inline protocol::BatchHeader header_of(std::string_view batch) {
  return protocol::read_batch_header(batch).value().value();
}

inline Strings values_of(std::string_view batch) {
  Strings values;
  for (const Record& record : read_batches(batch)) values.push_back(record.value.value());
  return values;
}

}  // namespace weir::test
