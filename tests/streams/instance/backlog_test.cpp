#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::backlog_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;
using enum ws::ProcessingGuarantee;

const TopicPartition in{"in", 0};

ws::Config defaults_under(ws::ProcessingGuarantee guarantee) {
  return {.client = {.client_id = "test", .log_level = LogLevel::off},
          .application_id = "app",
          .processing_guarantee = guarantee};
}

/// In each task a record takes as many milliseconds as its value says, and a punctuator is due every second.
struct BacklogRig : ThreadRig {
  explicit BacklogRig(ws::ProcessingGuarantee guarantee, std::int32_t task_count = 1)
      : ThreadRig(scripted_topology({.init = [this](auto& self) { schedule(self); },
                                     .process = [this](auto& self, const auto& record) { take(self, record); }}),
                  defaults_under(guarantee)) {
    kafka.times_out_transactions = true;
    services.stop = stop.get_token();
    std::vector<ws::TaskId> tasks;
    tasks.reserve(task_count);
    for (std::int32_t partition = 0; partition < task_count; ++partition) tasks.push_back({0, partition});
    assign(tasks);
    run();
  }

  void schedule(Scripted<>& self) {
    const std::int32_t partition = self.context().task_id().partition;
    self.context().schedule(1s, ws::PunctuationType::wall_clock_time, [this, partition](Timestamp) {
      kafka.elapsed += punctuation_time;
      ++punctuations[partition];
    });
  }

  void take(Scripted<>& self, const ws::Record<std::string, std::string>& record) {
    if (forwards) self.forward(record);
    kafka.elapsed += client::Millis(std::stoi(record.value));
    ++records[self.context().task_id().partition];
    if (kafka.elapsed >= stop_at) stop.request_stop();
  }

  void append(int count, int milliseconds, const TopicPartition& partition = in) {
    for (int i = 0; i < count; ++i) kafka.append(partition, "k", std::to_string(milliseconds));
  }

  /// Runs until `end`, and returns the longest time from one poll to the next.
  client::Millis longest_turn_until(client::Millis end) {
    client::Millis longest{};
    for (int turn = 0; turn < 1'000 && kafka.elapsed < end; ++turn) {
      const client::Millis before = kafka.elapsed;
      thread.run_once();
      longest = std::max(longest, kafka.elapsed - before);
    }
    REQUIRE(kafka.elapsed >= end);
    return longest;
  }

  std::stop_source stop;
  client::Millis stop_at = client::Millis::max();
  client::Millis punctuation_time{};
  bool forwards = true;
  /// By partition.
  std::map<std::int32_t, int> records;
  std::map<std::int32_t, int> punctuations;
};

TEST_CASE("A thread hands over a task from the middle of its backlog") {
  BacklogRig rig(GENERATE(at_least_once, exactly_once_v2));
  rig.append(4'000, 50);
  CHECK(rig.longest_turn_until(5s) <= 200ms);
  rig.assign({});
  rig.thread.run_once();
  CHECK(rig.registry.try_lease({0, 0}));
  CHECK(rig.records[0] < 110);
  CHECK(rig.kafka.offset_of(in) == rig.records[0]);
  CHECK(std::ssize(rig.read("out")) == rig.records[0]);
}

TEST_CASE("A batch that has grown on quick records ends soon when they turn slow") {
  BacklogRig rig(GENERATE(at_least_once, exactly_once_v2));
  rig.forwards = GENERATE(true, false);
  rig.append(3'003, 0);
  rig.append(500, 50);
  CHECK(rig.longest_turn_until(1s) <= 500ms);
  CHECK(rig.longest_turn_until(5s) <= 200ms);
}

TEST_CASE("Many tasks with a backlog take turns between polls") {
  BacklogRig rig(GENERATE(at_least_once, exactly_once_v2), 40);
  rig.kafka.max_poll_records = 2'000;
  for (std::int32_t partition = 0; partition < 40; ++partition) rig.append(50, 50, {"in", partition});
  CHECK(rig.longest_turn_until(10s) <= 200ms);
  for (std::int32_t partition = 0; partition < 40; ++partition) {
    CHECK(rig.records[partition] >= 4);
    CHECK(rig.punctuations[partition] >= 9);
  }
}

TEST_CASE("Slow punctuators take turns between polls, and starve neither each other nor the records") {
  BacklogRig rig(GENERATE(at_least_once, exactly_once_v2), 40);
  rig.punctuation_time = 500ms;
  rig.kafka.elapsed += 1s;
  rig.append(500, 50);
  CHECK(rig.longest_turn_until(30s) <= 700ms);
  CHECK(rig.punctuations.size() == 40);
  CHECK(rig.records[0] >= 40);
  CHECK(std::ranges::count(rig.kafka.calls, "abort") == 0);
}

TEST_CASE("A thread that is to stop commits what it has done, and leaves its backlog") {
  BacklogRig rig(GENERATE(at_least_once, exactly_once_v2));
  rig.append(3'003, 0);
  rig.append(500, 50);
  rig.stop_at = 50ms;
  rig.longest_turn_until(rig.stop_at);
  rig.thread.commit_last();
  rig.thread.close();
  CHECK(rig.kafka.elapsed <= 500ms);
  CHECK(rig.kafka.offset_of(in) == rig.records[0]);
}

TEST_CASE("Caches that are slow to forward are not filled again during a join") {
  FakeKafka* kafka = nullptr;
  ws::Builder builder;
  builder.stream<std::string, std::string>("in").group_by_key().count().to_stream().for_each(
      [&](const auto&, const auto&) { kafka->elapsed += 50ms; });
  ThreadRig rig(builder.build(), defaults_under(GENERATE(at_least_once, exactly_once_v2)));
  kafka = &rig.kafka;
  const auto append_keys = [&] {
    for (int key = 0; key < 100; ++key) rig.kafka.append(in, std::to_string(key), "v");
  };
  append_keys();
  rig.commit();
  REQUIRE(rig.kafka.offset_of(in) == 100);

  const client::Millis start = rig.kafka.elapsed;
  append_keys();
  rig.kafka.hold_rebalance = true;
  rig.assign({});
  rig.run();
  rig.kafka.hold_rebalance = false;
  rig.run();
  CHECK(rig.registry.try_lease({0, 0}));
  CHECK(rig.kafka.elapsed == start);
}

}  // namespace
}  // namespace weir::test::backlog_test
