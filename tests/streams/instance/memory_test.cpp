#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/streams/support/fake_kafka.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"

namespace weir::test::memory_test {
namespace {

namespace ws = streams;
using namespace std::chrono_literals;

std::vector<ws::TaskId> first_tasks(std::int32_t count) {
  std::vector<ws::TaskId> tasks(count);
  for (std::int32_t partition = 0; partition < count; ++partition) tasks[partition].partition = partition;
  return tasks;
}

/// Writes rows of 10 kB, under a limit of 100 kB, and notes the most that one commit has covered.
struct WritingRig : ThreadRig {
  static ws::Config limited(std::int64_t cache_bytes) {
    ws::Config settings = default_config();
    settings.processing_guarantee = ws::ProcessingGuarantee::exactly_once_v2;
    settings.statestore_cache_max_bytes = cache_bytes;
    settings.statestore_uncommitted_max_bytes = 100'000;
    return settings;
  }

  explicit WritingRig(std::int64_t cache_bytes)
      : ThreadRig(scripted_topology({.init = [this](auto& self) { schedule(self); },
                                     .process = [this](auto& self, const auto& record) { take(self, record); }}),
                  limited(cache_bytes)) {}

  void schedule(Scripted<>& self) {
    for (int i = 0; i < 15; ++i) {
      self.context().schedule(1h, ws::PunctuationType::wall_clock_time, [this, &self](Timestamp) { write(self); });
    }
  }

  void take(Scripted<>& self, const ws::Record<std::string, std::string>& record) {
    if (record.value == "write") write(self);
  }

  void write(Scripted<>& self) {
    self.context().store<std::string, std::string>("store").put(std::to_string(++rows), std::string(10'000, 'x'));
    most_in_a_commit = std::max(most_in_a_commit, ++rows_by_commit[std::ranges::count(kafka.calls, "commit")]);
  }

  int rows = 0;
  int most_in_a_commit = 0;
  std::map<std::int64_t, int> rows_by_commit;
};

TEST_CASE("Uncommitted writes pass their limit by one record or punctuator at most") {
  WritingRig rig(GENERATE(0, 40'000));
  rig.assign(first_tasks(4));
  rig.run();
  SECTION("records, in batches that have grown on those that wrote nothing") {
    for (int i = 0; i < 3'060; ++i) rig.kafka.append({"in", 0}, "k", i < 3'000 ? "skip" : "write");
  }
  SECTION("punctuators") { rig.kafka.elapsed += 1h; }
  rig.run();
  CHECK(rig.rows == 60);
  CHECK(rig.most_in_a_commit <= 11);
}

TEST_CASE("Inputs that wait for others stay within the thread's bytes, and keep their order") {
  constexpr std::int64_t queue_bytes = 1 << 20;
  constexpr Timestamp records = 40;
  const std::int32_t tasks = GENERATE(1, 16);
  // One poll may bring far more than an input's share.
  const std::size_t value_bytes = tasks == 1 ? 100'000 : 10'000;
  std::map<std::int32_t, std::vector<Timestamp>> seen;
  const auto note = [&](Scripted<>& self, const auto& record) {
    seen[self.context().task_id().partition].push_back(record.timestamp);
  };
  ws::Config config = ThreadRig::default_config();
  config.consumer.fetch_buffer_max_bytes = 4 * queue_bytes;
  ThreadRig rig(scripted_topology({.process = note}, {"a", "b"}), config);
  rig.assign(first_tasks(tasks));
  rig.run();
  rig.kafka.max_poll_records = 400'000 / value_bytes;
  for (std::int32_t partition = 0; partition < tasks; ++partition) {
    for (Timestamp i = 0; i < records; ++i) {
      rig.kafka.append({"a", partition}, "k", std::string(value_bytes, 'x'), 2 * i);
      rig.kafka.append({"b", partition}, "k", "v", 2 * i + 1);
    }
    rig.kafka.withheld.insert({"b", partition});
  }
  rig.kafka.elapsed += 1s;

  const std::int64_t before = allocated_bytes();
  for (int i = 0; i < 5; ++i) rig.run();
  CHECK(seen.empty());
  CHECK(allocated_bytes() - before < queue_bytes + 400'000);

  rig.kafka.withheld.clear();
  for (int i = 0; i < 20; ++i) rig.run();
  rig.commit();
  std::vector<Timestamp> expected(2 * records);
  std::ranges::generate(expected, [next = Timestamp{0}]() mutable { return next++; });
  for (std::int32_t partition = 0; partition < tasks; ++partition) {
    CHECK(seen[partition] == expected);
    CHECK(rig.kafka.offset_of({"a", partition}) == records);
  }
}

TEST_CASE("A poll costs nothing for the tasks that it gives no work") {
  const auto questions_with = [](std::int32_t tasks) {
    int processed = 0;
    ThreadRig rig(scripted_topology({.process = [&](auto&, const auto&) { ++processed; }}, {"a", "b"}));
    rig.assign(first_tasks(tasks));
    rig.run();
    rig.kafka.lag_questions = 0;
    for (int i = 0; i < 10; ++i) {
      rig.kafka.append({"a", 0}, "k", "v");
      rig.run();
    }
    CHECK(processed == 10);
    return rig.kafka.lag_questions;
  };
  CHECK(questions_with(70) == questions_with(1));
}

}  // namespace
}  // namespace weir::test::memory_test
