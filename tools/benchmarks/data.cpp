// Not a client but the harness's hands: it makes and drops topics, writes the input of the streams workloads, and says
// what a run should have written and what it did.

#include <fstream>
#include <utility>

#include <fmt/core.h>

#include <weir/admin.hpp>
#include <weir/producer.hpp>

#include "tools/benchmarks/input.hpp"
#include "tools/benchmarks/judge.hpp"
#include "tools/benchmarks/payload.hpp"
#include "tools/benchmarks/topics.hpp"
#include "tools/benchmarks/watch.hpp"

namespace weir::bench {
namespace {

using namespace std::chrono_literals;

constexpr int records_in_payload_file = 20'000;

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

Producer open_filler(const Job& job, std::chrono::milliseconds linger) {
  return Producer::open({.client = client_of(job), .linger = linger, .batch_size = 64 << 10}).value();
}

void fill(const Job& job) {
  const Stopwatch stopwatch;
  Producer producer = open_filler(job, job.rate == 0 ? 100ms : 5ms);
  const std::string other = job.other_topic();
  make_table(job, [&](std::string_view key, std::string_view value) {
    producer.send({.topic = other, .key = key, .value = value, .timestamp = before_input}).value();
  });
  Pace pace(job.rate);
  Tally tally;
  make_input(job, [&](const Input& input) {
    pace.await_turn();
    const std::string& topic = input.is_other ? other : job.topic;
    producer.send({.topic = topic, .key = input.key, .value = input.value, .timestamp = input.time}).value();
    // A client that parses the value no longer has its bytes.
    tally.add(input.key, input.purchase != nullptr || input.order != nullptr ? input.key : input.value);
  });
  producer.close().value();
  stopwatch.stop(tally);
}

void fill_changelog(const Job& job) {
  Producer producer = open_filler(job, 100ms);
  const std::string count = big_endian(restored_count);
  make_history(job, [&](std::string_view key) {
    producer.send({.topic = job.topic, .key = key, .value = count, .timestamp = before_input}).value();
  });
  producer.close().value();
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

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, WEIR_VERSION,
                     {{"create", create},
                      {"drop", drop},
                      {"payloads", write_payloads},
                      {"fill", fill},
                      {"fill_changelog", fill_changelog},
                      {"fill_in_transactions", fill_in_transactions},
                      {"expect", expect},
                      {"read_back", read_back},
                      {"expect_changelogs", expect_changelogs},
                      {"read_changelogs", read_changelogs},
                      {"time_first_output", time_first_output},
                      {"time_longest_pause", time_longest_pause}});
}
