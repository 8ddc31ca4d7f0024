#include <array>
#include <list>
#include <random>

#include "tests/consumer/fetching.hpp"
#include "tests/support/allocation_counter.hpp"

namespace weir::consumer {
namespace {

using namespace std::chrono_literals;
using enum ErrorCode;
using protocol::ControlType;
using test::FetchedOffsets;
using test::Fetching;
using test::mentions;
using test::records_at;
using Seen = std::vector<std::int64_t>;

std::string transactional(std::int64_t offset, std::int64_t producer) {
  return test::batch({"x"}, {.base_offset = offset, .producer = {producer, 0, 0, true}});
}

TEST_CASE_METHOD(Fetching, "a poll drains entries in order, and the position follows what it returned") {
  config.max_poll_records = 21;
  assign({1, 1});
  serve({{0, records_at(0, 20)}, {1, records_at(0, 20)}});
  CHECK(partition(0).position->offset == 0);
  CHECK(partition(0).end_offset == 1000);

  const Records records = fifo.drain();
  REQUIRE(records.partitions().size() == 2);
  CHECK(records.partitions()[0].records.size() == 20);
  CHECK(records.partitions()[1].records.size() == 1);
  CHECK(records.next_offsets() == Offsets{{{"t", 0}, {20, 0}}, {{"t", 1}, {1, 0}}});
  CHECK(subscriptions.positions() == records.next_offsets());
  CHECK(poll().size() == 19);
  CHECK(fifo.bytes() == 0);
}

TEST_CASE_METHOD(Fetching, "a poll that is kept takes memory for its own records, not for max.poll.records") {
  config.max_poll_records = 1000;
  assign({1});
  const std::int64_t before = test::allocated_bytes();
  std::vector<Records> kept;
  for (std::int64_t offset = 0; offset < 100; ++offset) {
    serve({{0, records_at(offset, 1)}});
    REQUIRE(kept.emplace_back(fifo.drain()).size() == 1);
  }
  CHECK(test::allocated_bytes() - before < 100 * std::int64_t{2048});
}

TEST_CASE_METHOD(Fetching, "the memory of polls that were kept through a backlog is given back") {
  config.max_poll_records = 1000;
  assign({1});
  const std::int64_t before = test::allocated_bytes();
  std::int64_t offset = 0;
  std::vector<Records> kept;
  for (; kept.size() < 16; offset += 1000) {
    serve({{0, records_at(offset, 1000)}});
    kept.push_back(fifo.drain());
  }
  const std::int64_t during_backlog = test::allocated_bytes() - before;
  kept.clear();
  CHECK(test::allocated_bytes() - before < during_backlog / 2);
  for (int polls = 0; polls < 2500; ++polls) {
    serve({{0, records_at(offset++, 1)}});
    poll();
  }
  CHECK(partition(0).position->offset == offset);
  CHECK(test::allocated_bytes() - before < during_backlog / 8);
}

TEST_CASE_METHOD(Fetching, "records below the position are passed over, and a cut-off batch is fetched again") {
  assign({1});
  subscriptions.seek(partition(0), {.offset = 2});
  serve({{0, records_at(0, 4) + records_at(4, 4).substr(0, GENERATE(5, 30, 70))}});
  CHECK(poll() == Seen{2, 3});
  CHECK(offsets_of(next_fetch()) == FetchedOffsets{{0, 4}});
  CHECK(errors.empty());
}

TEST_CASE_METHOD(Fetching, "the position moves over markers and emptied batches in a poll without records") {
  assign({1});
  serve({{0, test::empty_batch(0, 9) + test::control_batch(10, 1, ControlType::commit)}});
  const Records records = fifo.drain();
  CHECK(records.empty());
  CHECK(records.next_offsets().at({"t", 0}).offset == 11);
  CHECK(offsets_of(next_fetch()) == FetchedOffsets{{0, 11}});
}

TEST_CASE_METHOD(Fetching, "read_committed drops a producer's records from its aborted start to its marker") {
  config.isolation_level = GENERATE(IsolationLevel::read_committed, IsolationLevel::read_uncommitted);
  assign({1});
  const std::string log = transactional(0, 1) + transactional(1, 2) + transactional(2, 1) +
                          test::control_batch(3, 1, ControlType::abort) + transactional(4, 1) +
                          test::control_batch(5, 1, ControlType::commit) +
                          test::control_batch(6, 2, ControlType::commit) + transactional(7, 2) +
                          test::control_batch(8, 2, ControlType::abort);
  answer(next_fetch(),
         {{.high_watermark = 20, .last_stable_offset = 9, .aborted_transactions = {{{2, 7}, {1, 0}}}, .records = log}});
  const bool filters = config.isolation_level == IsolationLevel::read_committed;
  CHECK(poll() == (filters ? Seen{1, 4} : Seen{0, 1, 2, 4, 7}));
  CHECK(partition(0).position->offset == 9);
  CHECK(partition(0).end_offset == (filters ? 9 : 20));
}

TEST_CASE_METHOD(Fetching, "bad data is reported after the good records, moves no position and holds up nobody") {
  std::string bad = records_at(3, 3);
  SECTION("a wrong checksum") { bad.back() ^= 1; }
  SECTION("an impossible length") { bad[8] = '\xff'; }
  SECTION("an offset that goes back") { bad = records_at(0, 3); }
  assign({1, 1});
  serve({{0, records_at(0, 3) + bad + records_at(6, 3)}, {1, records_at(0, 1)}});
  CHECK(poll() == Seen{0, 1, 2, 0});
  CHECK(poll().empty());

  const Error error = errors.pop().value();
  CHECK(error.code() == corrupt_batch);
  CHECK_THAT(error.message(), mentions("partition t-0, offset 3, broker 1"));
  CHECK(partition(0).position->offset == 3);
  answer(next_fetch(), {});
  now += 200ms;
  CHECK(offsets_of(next_fetch()) == FetchedOffsets{{0, 3}, {1, 1}});
}

TEST_CASE_METHOD(Fetching, "data without one whole batch is an error, not a loop") {
  assign({1});
  serve({{0, records_at(0, 3).substr(0, 40)}});
  CHECK(!fetches());
  CHECK(poll().empty());
  CHECK(errors.pop().value().code() == corrupt_batch);
}

TEST_CASE_METHOD(Fetching,
                 "a position that is gone goes to the beginning or is reported, after the records before it") {
  config.auto_offset_reset = GENERATE(OffsetReset::earliest, OffsetReset::latest, OffsetReset::none);
  assign({1});
  serve({{0, records_at(0, 3)}});
  SECTION("out of range") { answer(next_fetch(), {{.error_code = offset_out_of_range}}); }
  SECTION("a topic that was created again") {
    metadata.set_topic("t", {1}, 0, Uuid{{2}});
    step();
  }
  CHECK(poll() == Seen{0, 1, 2});
  CHECK(errors.empty());
  CHECK(poll().empty());
  if (config.auto_offset_reset == OffsetReset::none) {
    CHECK(errors.pop().value().offset() == 3);
    CHECK(partition(0).position->offset == 3);
  } else {
    CHECK(errors.empty());
    CHECK((!partition(0).position && partition(0).reset == OffsetReset::earliest));
  }
}

TEST_CASE_METHOD(Fetching, "a truncated log moves the position to where it diverges, or is reported") {
  config.auto_offset_reset = GENERATE(OffsetReset::latest, OffsetReset::none);
  assign({1});
  serve({{0, test::batch({"a", "b", "c"}, {.leader_epoch = 4})}});
  poll();
  Fetch fetch = next_fetch();
  CHECK(fetch->topics.at(0).partitions.at(0).last_fetched_epoch == 4);
  answer(fetch, {{.diverging_epoch = {4, 1}}});
  poll();
  const bool reports = config.auto_offset_reset == OffsetReset::none;
  CHECK(partition(0).position->offset == (reports ? 3 : 1));
  CHECK(errors.empty() == !reports);
  if (reports) CHECK(errors.pop().value().code() == log_truncated);
}

TEST_CASE_METHOD(Fetching, "a small paused slice is copied out of its frame, and large ones are dropped") {
  config.fetch_buffer_max_bytes = 22'000;
  assign({1, 1, 1});
  const std::string small = records_at(0, 2);
  SECTION("copied") {
    serve({{0, small}, {1, records_at(0, 1, 15'000)}});
    subscriptions.set_paused(partition(0), true);
    poll();
    CHECK(fifo.bytes() == std::ssize(small));
  }
  SECTION("dropped") {
    serve({{0, small}, {1, records_at(0, 1, 9'000)}, {2, records_at(0, 1, 9'000)}});
    for (const int number : {0, 1, 2}) subscriptions.set_paused(partition(number), true);
    poll();
    poll();
    CHECK(fifo.bytes() <= 10'000);
    subscriptions.set_paused(partition(2), false);
    CHECK(offsets_of(next_fetch()) == FetchedOffsets{{2, 0}});
  }
  subscriptions.set_paused(partition(0), false);
  CHECK(poll() == Seen{0, 1});
}

TEST_CASE_METHOD(Fetching, "one poll unpacks no more than its share of the memory limit, give or take a batch") {
  config.fetch_buffer_max_bytes = 8 * 250'000;
  assign({1});
  std::string log;
  for (int offset = 0; offset < 10; ++offset) {
    log += test::batch({std::string(100'000, 'x')}, {.base_offset = offset, .compression = Compression::zstd});
  }
  serve({{0, log}});
  CHECK(poll() == Seen{0, 1, 2});
  CHECK(poll() == Seen{3, 4, 5});
}

/// A broker's answer: batches of five records, up to the limits, and always at least one.
void answer_from_logs(Fetching& rig, Fetching::Fetch fetch, std::int64_t end, Compression codec) {
  std::list<std::string> bytes;
  std::vector<test::FetchAnswer> answers;
  std::int64_t total = 0;
  for (const auto& entry : fetch->topics.at(0).partitions) {
    std::string& records = bytes.emplace_back();
    for (std::int64_t offset = entry.fetch_offset / 5 * 5; offset < end; offset += 5) {
      const std::string next =
          test::batch(std::vector(5, std::string(40, 'x')), {.base_offset = offset, .compression = codec});
      const bool fits = total + std::ssize(next) <= fetch->max_bytes && std::ssize(records) < entry.partition_max_bytes;
      if (total > 0 && !fits) break;
      records += next;
      total += std::ssize(next);
    }
    answers.push_back({.partition_index = entry.partition, .high_watermark = end, .records = records});
  }
  rig.answer(fetch, std::move(answers));
}

TEST_CASE("pauses, seeks and lost answers under any memory limit leave no gap, repeat or stall") {
  const auto seed = GENERATE(range(0, 40));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto draw = [&](int bound) { return static_cast<int>(random() % bound); };
  constexpr std::int64_t end = 200;
  Fetching rig;
  rig.config.fetch_buffer_max_bytes = 1 << draw(15);
  rig.config.max_partition_fetch_bytes = 1 + draw(2000);
  rig.config.max_poll_records = 1 + draw(30);
  const Compression codec = seed % 2 == 0 ? Compression::none : Compression::lz4;
  rig.assign({1, 1, 2, 2});

  std::array<std::int64_t, 4> expected{};
  const auto turn = [&] {
    rig.now += 50ms;
    if (rig.fetches()) answer_from_logs(rig, rig.next_fetch(), end, codec);
    for (const RecordView& record : rig.fifo.drain()) {
      if (rig.partition(record.partition).paused || record.offset != expected.at(record.partition)++)
        FAIL("at " << record.offset);
    }
  };
  for (int round = 0; round < 200; ++round) {
    const int number = draw(4);
    if (draw(3) == 0) rig.subscriptions.set_paused(rig.partition(number), draw(2) == 0);
    if (draw(20) == 0) rig.subscriptions.seek(rig.partition(number), {.offset = expected.at(number) = draw(end)});
    if (draw(20) == 0 && rig.fetches()) rig.next_fetch().disconnect(rig.now);
    turn();
  }
  // One partition at a time, while the others sit on whatever they hold.
  for (int number = 0; number < 4; ++number) {
    for (int other = 0; other < 4; ++other) rig.subscriptions.set_paused(rig.partition(other), other != number);
    for (int round = 0; round < 1000 && expected.at(number) < end; ++round) turn();
    CHECK(expected.at(number) == end);
  }
  CHECK(rig.errors.empty());
  CHECK(rig.fifo.bytes() == 0);
}

}  // namespace
}  // namespace weir::consumer
