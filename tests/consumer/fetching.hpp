#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "consumer/src/fetch/completed_fetches.hpp"
#include "consumer/src/fetch/fetcher.hpp"
#include "tests/consumer/stepping.hpp"
#include "tests/support/batches.hpp"
#include "tests/support/fake_metadata.hpp"

namespace weir::test {

using FetchAnswer = protocol::FetchResponse::Partition;
using FetchedOffsets = std::map<std::int32_t, std::int64_t>;

/// A batch of `count` records from `offset` on.
inline std::string records_at(std::int64_t offset, std::size_t count, std::size_t value_size = 1) {
  return batch(std::vector(count, std::string(value_size, 'x')), {.base_offset = offset});
}

/// A Fetcher and the FIFO behind it, reading topic "t", with the test in the place of the brokers and of `poll()`.
struct Fetching : Stepping {
  using Fetch = Sent<protocol::FetchRequest>;

  Fetching() { machines = {&fetcher}; }

  /// Assigns one partition per leader, each at offset 0.
  void assign(const std::vector<client::NodeId>& leaders) {
    metadata.set_topic("t", leaders, 0, topic_id);
    for (std::int32_t number = 0; number < std::ssize(leaders); ++number) {
      subscriptions.add(std::vector<TopicPartition>{{"t", number}});
      subscriptions.seek(partition(number), {});
    }
  }

  consumer::AssignedPartition& partition(std::int32_t number) { return *subscriptions.find({"t", number}); }

  void synchronize() { fetcher.handle(fifo.take_update(), now); }

  Fetch next_fetch() {
    synchronize();
    return next<protocol::FetchRequest>();
  }

  bool fetches() {
    synchronize();
    return sends<protocol::FetchRequest>();
  }

  /// Puts the answers' records into one frame, as they would arrive.
  void answer(auto&& fetch, std::vector<FetchAnswer> answers, std::int32_t session_id = 0) {
    std::size_t size = 0;
    for (const FetchAnswer& one : answers) size += one.records.value_or("").size();
    const auto frame = std::make_shared<protocol::Buffer>(size);
    for (FetchAnswer& one : answers) {
      if (!one.records) continue;
      frame->append(*one.records);
      one.records = frame->view().substr(frame->size() - one.records->size());
    }
    fetch.reply({.session_id = session_id, .responses = {{.topic_id = topic_id, .partitions = std::move(answers)}}},
                now, frame);
  }

  /// Answers the next fetch with records for these partitions.
  void serve(const std::map<std::int32_t, std::string>& records) {
    std::vector<FetchAnswer> answers;
    answers.reserve(records.size());
    for (const auto& [number, bytes] : records)
      answers.push_back(
          {.partition_index = number, .high_watermark = 1000, .last_stable_offset = 1000, .records = bytes});
    answer(next_fetch(), std::move(answers));
  }

  /// The offsets of what one poll returns.
  std::vector<std::int64_t> poll() {
    std::vector<std::int64_t> offsets;
    for (const RecordView& record : fifo.drain()) offsets.push_back(record.offset);
    return offsets;
  }

  static FetchedOffsets offsets_of(const Fetch& fetch) {
    FetchedOffsets offsets;
    for (const auto& topic : fetch->topics) {
      for (const auto& entry : topic.partitions) offsets[entry.partition] = entry.fetch_offset;
    }
    return offsets;
  }

  ConsumerConfig config;
  std::vector<std::string> warnings;
  client::Logger logger{{.log_sink = [this](const LogEvent& event) { warnings.emplace_back(event.message); }}, "test"};
  Uuid topic_id{{1}};
  FakeMetadata metadata;
  consumer::PollErrors errors;
  consumer::SubscriptionState subscriptions{errors};
  consumer::CompletedFetches fifo{config, logger, subscriptions, errors};
  consumer::Fetcher fetcher{config, logger, metadata,
                            [this](consumer::FetchResult result) { fifo.push(std::move(result)); }};
};

}  // namespace weir::test
