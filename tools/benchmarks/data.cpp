// Not a client but the harness's hands: it makes and drops topics, writes the input of the streams workloads, and says
// what a run should have written and what it did.

#include <algorithm>
#include <fstream>
#include <numeric>
#include <utility>

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <weir/admin.hpp>
#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tools/benchmarks/payload.hpp"
#include "tools/benchmarks/topologies.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

constexpr int records_in_payload_file = 20'000;
/// Event time moves as if 100,000 records came each second.
constexpr std::uint64_t records_per_millisecond = 100;

ClientConfig client_of(const Job& job) { return {.bootstrap_servers = {job.bootstrap}}; }

std::string big_endian(std::int64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes.push_back(static_cast<char>(number >> shift));
  return bytes;
}

/// Numbers give different keys, in no order.
std::string key_of(std::uint64_t number) { return fmt::format("{:016x}", (number + 1) * 0x9e37'79b9'7f4a'7c15); }

/// Covers every byte, in any order of the records.
void digest(Tally& tally, std::string_view key, std::string_view value) {
  const std::hash<std::string_view> hash;
  tally.checksum += (hash(key) | 1) * hash(value);
  ++tally.records;
}

std::vector<TopicPartition> partitions_of(const Job& job, const std::string& topic) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(job.partitions);
  for (std::int32_t partition = 0; partition < job.partitions; ++partition) partitions.push_back({topic, partition});
  return partitions;
}

void read_topic(const Job& job, const std::string& topic, const std::function<void(const RecordView&)>& visit) {
  auto consumer = Consumer::open({.client = client_of(job),
                                  .auto_offset_reset = OffsetReset::earliest,
                                  .isolation_level = IsolationLevel::read_committed})
                      .value();
  const auto partitions = partitions_of(job, topic);
  consumer.assign(partitions).value();
  // The admin's ends lie beyond open transactions, whose markers may still be on their way.
  auto ends = Admin::open(client_of(job)).value().end_offsets(partitions).value();
  while (true) {
    while (!ends.empty() && consumer.position(ends.begin()->first).value() >= ends.begin()->second) {
      ends.erase(ends.begin());
    }
    if (ends.empty()) return;
    const Records records = consumer.poll(100ms).value();
    for (const RecordView& record : records) visit(record);
  }
}

void create(const Job& job) {
  NewTopic topic{.name = job.topic, .partitions = job.partitions};
  // The records' timestamps lie decades back.
  topic.configs["retention.ms"] = "-1";
  if (job.topic.ends_with("-changelog")) topic.configs["cleanup.policy"] = "compact";
  auto admin = Admin::open(client_of(job)).value();
  admin.create_topic(topic).value();
  // Waits for the leaders. Java's producer never recovers if its first batch is refused and its second is taken.
  admin.end_offsets(partitions_of(job, job.topic)).value();
}

/// Drops the job's topic and all whose names go on from it.
void drop(const Job& job) {
  auto admin = Admin::open(client_of(job)).value();
  const auto topics = admin.list_topics().value();
  for (const auto& topic : topics) {
    if (topic.name == job.topic || topic.name.starts_with(job.topic + "-")) admin.delete_topic(topic.name).value();
  }
}

void write_payloads(const Job& job) {
  std::ofstream file(job.payloads, std::ios::binary);
  Payloads payloads(job.value_size);
  for (int i = 0; i < records_in_payload_file; ++i) file << payloads.next_key() << payloads.next_value();
  if (!file.flush()) throw std::runtime_error("cannot write " + job.payloads);
}

/// Draws the keys of a job's input.
class Keys {
 public:
  explicit Keys(const Job& job) : count_(job.keys) {
    if (!job.zipf) return;
    double sum = 0;
    for (std::uint64_t rank = 1; rank <= count_; ++rank) cumulative_.push_back(sum += 1.0 / static_cast<double>(rank));
  }

  std::string next() {
    if (count_ == 0) return key_of(drawn_++);
    // Each key comes once first, as random draws alone would leave many out.
    if (cumulative_.empty()) return key_of(drawn_ < count_ ? drawn_++ : random_() % count_);
    const double point = std::uniform_real_distribution(0.0, cumulative_.back())(random_);
    return key_of(std::ranges::lower_bound(cumulative_, point) - cumulative_.begin());
  }

 private:
  std::uint64_t count_;
  std::uint64_t drawn_ = 0;
  std::vector<double> cumulative_;
  std::mt19937_64 random_;
};

void fill(const Job& job) {
  const Stopwatch stopwatch;
  const auto linger = job.rate == 0 ? 100ms : 5ms;
  auto producer = Producer::open({.client = client_of(job), .linger = linger, .batch_size = 64 << 10}).value();
  Payloads payloads(job.value_size);
  if (job.topology == "join") {
    const std::string table = job.topic + "-table";
    for (std::uint64_t number = 0; number < job.keys; ++number) {
      producer.send({.topic = table, .key = key_of(number), .value = payloads.next_value(), .timestamp = 0}).value();
    }
  }
  Keys keys(job);
  Pace pace(job.rate);
  Tally tally;
  while (tally.records < job.records) {
    const std::string key = keys.next();
    const std::string_view value = payloads.next_value();
    const auto time = static_cast<Timestamp>(1 + tally.records / records_per_millisecond);
    pace.await_turn();
    producer.send({.topic = job.topic, .key = key, .value = value, .timestamp = time}).value();
    tally.add(key, value);
  }
  producer.close().value();
  stopwatch.stop(tally);
}

/// Two producers take turns, and each commits only once the other's next transaction is in the log behind its own.
void fill_in_transactions(const Job& job) {
  const Stopwatch stopwatch;
  const auto open = [&](int number) {
    auto producer = Producer::open({.client = client_of(job),
                                    .linger = 1s,
                                    .batch_size = 64 << 10,
                                    .transactional_id = fmt::format("{}-{}", job.topic, number)})
                        .value();
    producer.init_transactions().value();
    return producer;
  };
  Producer writing = open(0);
  Producer waiting = open(1);
  waiting.begin_transaction().value();
  Payloads payloads(job.value_size);
  Tally tally;
  while (tally.records < job.records) {
    writing.begin_transaction().value();
    for (const auto end = std::min(tally.records + job.transaction_size, job.records); tally.records < end;) {
      const std::string_view key = payloads.next_key();
      const std::string_view value = payloads.next_value();
      writing.send({.topic = job.topic, .key = key, .value = value}).value();
      tally.add(key, value);
    }
    writing.flush().value();
    waiting.commit_transaction().value();
    std::swap(writing, waiting);
  }
  waiting.commit_transaction().value();
  stopwatch.stop(tally);
}

bool writes_table(const Job& job) { return job.topology == "count" || job.topology == "window"; }

Tally expected_counts(const Job& job) {
  absl::flat_hash_map<std::string, std::int64_t> counts;
  read_topic(job, job.topic, [&](const RecordView& record) {
    constexpr std::int64_t size = std::chrono::milliseconds(window_size).count();
    ++counts[std::string(*record.key) + (job.topology == "window" ? big_endian(record.timestamp / size * size) : "")];
  });
  Tally tally;
  for (const auto& [key, count] : counts) digest(tally, key, big_endian(count));
  return tally;
}

/// Prints what `read_back` must print after a run.
void expect(const Job& job) {
  const Stopwatch stopwatch;
  Tally tally;
  if (writes_table(job)) {
    tally = expected_counts(job);
  } else if (job.topology == "filter-map") {
    read_topic(job, job.topic, [&](const RecordView& record) {
      if (passes_filter(*record.key)) digest(tally, *record.key, record.value->substr(0, kept_bytes));
    });
  } else if (job.topology == "join") {
    absl::flat_hash_map<std::string, std::string> table;
    read_topic(job, job.topic + "-table",
               [&](const RecordView& row) { table[std::string(*row.key)] = row.value->substr(0, kept_bytes); });
    read_topic(job, job.topic, [&](const RecordView& record) {
      digest(tally, *record.key, std::string(record.value->substr(0, kept_bytes)) + table.at(std::string(*record.key)));
    });
  } else {
    for (PayloadFile payloads(job); tally.records < job.records;) {
      const auto [key, value] = payloads.next();
      digest(tally, key, value);
    }
  }
  stopwatch.stop(tally);
}

/// Of a table's updates, only each key's last counts.
void read_back(const Job& job) {
  const Stopwatch stopwatch;
  Tally tally;
  absl::flat_hash_map<std::string, std::string> table;
  const bool is_table = writes_table(job);
  read_topic(job, job.output(), [&](const RecordView& record) {
    if (is_table) {
      table[std::string(record.key.value())] = record.value.value();
    } else {
      digest(tally, record.key.value(), record.value.value());
    }
  });
  for (const auto& [key, value] : table) digest(tally, key, value);
  stopwatch.stop(tally);
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, WEIR_VERSION,
                     {{"create", create},
                      {"drop", drop},
                      {"payloads", write_payloads},
                      {"fill", fill},
                      {"fill_in_transactions", fill_in_transactions},
                      {"expect", expect},
                      {"read_back", read_back}});
}
