#include <map>
#include <set>
#include <stdexcept>

#include "client/src/host/host.hpp"
#include "producer/src/base/partitioner.hpp"
#include "tests/producer/support/rig.hpp"
#include "tests/support/allocation_counter.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
using producer::Appended;

const std::string hundred_bytes(100, 'x');

void deliver_all(ProducerRig& rig) {
  rig.accumulator.seal_all();
  rig.step();
  while (rig.requests() > 0) rig.accept(rig.take(), 0);
}

TEST_CASE("murmur2 matches Java's") {
  CHECK(producer::murmur2("21") == -973932308);
  CHECK(producer::murmur2("foobar") == -790332482);
  CHECK(producer::murmur2("abc") == 479470107);
}

TEST_CASE("a key picks its partition among all, with or without a leader, even if it is empty") {
  ProducerRig rig;
  rig.lead({1, -1, -1, -1, -1, -1, -1});
  const std::string key = GENERATE("21", "foobar", "abc", "");
  rig.add("v", std::nullopt, key);
  rig.lead({1, 1, 1, 1, 1, 1, 1});
  deliver_all(rig);
  CHECK(rig.reports.at(0).partition == (producer::murmur2(key) & 0x7fffffff) % 7);
}

TEST_CASE("a partitioner spreads the records whose key it does not hash") {
  CHECK_FALSE(producer::hash_key(Partitioner::consistent_random, ""));
  CHECK_FALSE(producer::hash_key(Partitioner::consistent_random, std::nullopt));
  CHECK_FALSE(producer::hash_key(Partitioner::fnv1a_random, std::nullopt));
  CHECK_FALSE(producer::hash_key(Partitioner::random, "key"));
}

TEST_CASE("unkeyed records fill a batch on one available partition, then move on") {
  ProducerRig rig({.linger = 1h, .batch_size = 1200, .delivery_timeout = 2h});
  rig.lead({1, -1, 1, 1});
  for (int i = 0; i < 60; ++i) rig.add(hundred_bytes + std::to_string(100 + i), std::nullopt);
  deliver_all(rig);

  REQUIRE(rig.reports.size() == 60);
  const std::array<std::int32_t, 3> turns{0, 2, 3};
  for (const Report& report : rig.reports) {
    const int number = std::stoi(report.value.substr(100)) - 100;
    CHECK(report.partition == turns[number / 10 % 3]);
  }
}

TEST_CASE("unkeyed records that trickle in still reach every partition, and leave one that loses its leader") {
  ProducerRig rig({.linger = {}, .batch_size = 1000});
  rig.lead({1, 1, 1});
  std::map<std::int32_t, int> counts;
  for (int i = 0; i < 48; ++i) {
    rig.add(hundred_bytes, std::nullopt);
    deliver_all(rig);
    ++counts[rig.reports.back().partition];
  }
  CHECK(counts == std::map<std::int32_t, int>{{0, 16}, {1, 16}, {2, 16}});

  rig.lead({-1, 1, -1});
  rig.add("v", std::nullopt);
  deliver_all(rig);
  CHECK(rig.reports.back().partition == 1);
}

TEST_CASE("with large batches, a trickle of unkeyed records moves on every 16 KiB and a burst stays together") {
  ProducerRig rig({.linger = 1s, .batch_size = 1 << 20});
  rig.lead({1, 1, 1});
  const int records_per_batch = GENERATE(1, 48);
  for (int i = 1; i <= 48; ++i) {
    rig.add(std::string(900, 'x'), std::nullopt);
    if (i % records_per_batch == 0) deliver_all(rig);
  }
  std::set<std::int32_t> partitions;
  for (const Report& report : rig.reports) partitions.insert(report.partition);
  CHECK(partitions.size() == (records_per_batch == 1 ? 3U : 1U));
}

TEST_CASE("a record's default timestamp is the system clock's millisecond, also just after that has changed") {
  const auto system_time = [] {
    return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now().time_since_epoch()).count();
  };
  int wrong = 0;
  for (Timestamp before = system_time(), end = before + 20; before < end;) {
    const Timestamp time = client::host().wall_time();
    const Timestamp after = system_time();
    wrong += time < before || time > after;
    before = after;
  }
  CHECK(wrong == 0);
}

TEST_CASE("a batch goes out when it has lingered, and takes the others with it") {
  ProducerRig rig({.compression_type = GENERATE(Compression::none, Compression::lz4), .linger = 5ms});
  rig.lead({1, 1});
  rig.add("a", 0);
  rig.step(3ms);
  rig.add("b", 1);
  rig.step();
  CHECK(rig.requests() == 0);
  CHECK(rig.wakes == 1);
  CHECK(rig.sender.next_deadline() == rig.now + 2ms);

  rig.step(2ms);
  REQUIRE(rig.requests() == 1);
  const Produce request = rig.take();
  CHECK(request->topic_data.at(0).partition_data.size() == 2);
  CHECK(header_of(bytes_of(request)).compression() == rig.config.compression_type);
}

TEST_CASE("a full batch does not linger") {
  ProducerRig rig({.linger = 10s, .batch_size = 300});
  for (int i = 0; i < 3; ++i) rig.add(hundred_bytes);
  rig.step();
  CHECK(values_of(bytes_of(rig.take())).size() == 2);
  CHECK(rig.requests() == 0);
}

TEST_CASE("a record above batch.size travels alone, in order, as does each with a batch.size of 0") {
  ProducerRig rig({.linger = 10s, .batch_size = GENERATE(0, 100)});
  const Strings values{"a", hundred_bytes, "b"};
  for (const std::string& value : values) REQUIRE(rig.add(value) == Appended::yes);
  rig.accumulator.seal_all();
  rig.step();
  for (const std::string& value : values) {
    Produce request = rig.take();
    CHECK(values_of(bytes_of(request)) == Strings{value});
    rig.accept(std::move(request), 0);
  }
}

TEST_CASE("behind an unsent batch the next keeps filling, without waking the sender") {
  ProducerRig rig;
  rig.send({"in flight"});
  rig.send({"unsent"});
  const int wakes = rig.wakes;
  for (const char* value : {"a", "b", "c"}) {
    rig.add(value);
    rig.step(1ms);
  }
  CHECK(rig.wakes == wakes);
  rig.accept(rig.take(), 0);
  rig.take();
  CHECK(values_of(bytes_of(rig.take())) == Strings{"a", "b", "c"});
}

TEST_CASE("records that cannot be queued are refused") {
  ProducerRig rig({.max_request_size = 1000});
  CHECK(rig.append({.topic = "other"}) == Appended::unknown_partition);
  CHECK(rig.add("v", 1) == Appended::unknown_partition);
  CHECK(rig.add(std::string(1000, 'x')) == Appended::too_large);
  rig.metadata.refuse_topic("t", ErrorCode::unknown_topic_or_partition);
  rig.step();
  CHECK(rig.add("v") == Appended::unknown_partition);
  rig.accumulator.close({ErrorCode::closed, "the producer is closed"});
  CHECK(rig.add("v") == Appended::refused);
}

TEST_CASE("buffer.memory bounds what is queued, and deliveries free it") {
  ProducerRig rig({.batch_size = 1024, .buffer_memory = 8192});
  std::size_t queued = 0;
  while (rig.append({.topic = "t", .value = hundred_bytes}) == Appended::yes) queued += hundred_bytes.size();
  CHECK(queued <= 8192);
  CHECK(queued > 6000);
  deliver_all(rig);
  CHECK(rig.add(hundred_bytes) == Appended::yes);
}

TEST_CASE("more partitions than batches fit in memory neither deadlock nor wait out the linger") {
  ProducerRig rig({.linger = 1h, .batch_size = 1 << 20, .buffer_memory = 4096, .delivery_timeout = 2h});
  rig.lead(std::vector<client::NodeId>(50, 1));
  for (int i = 0; i < 500; ++i) {
    while (rig.append({.topic = "t", .partition = i % 50, .value = hundred_bytes}) == Appended::no_memory) {
      rig.step();
      REQUIRE(rig.requests() > 0);
      rig.accept(rig.take(), 0);
    }
  }
}

TEST_CASE("memory goes to whoever has waited longest") {
  producer::Progress progress;
  producer::MemoryBudget memory(100, progress);
  producer::MemoryBudget::Claim first;
  producer::MemoryBudget::Claim large;
  producer::MemoryBudget::Claim small;
  REQUIRE(memory.try_reserve(60, first, false));
  CHECK_FALSE(memory.try_reserve(90, large, false));
  CHECK_FALSE(memory.try_reserve(10, small, false));
  memory.release_batches(60, 0);
  CHECK(memory.try_reserve(90, large, false));
  large.withdraw();
  CHECK(memory.try_reserve(10, small, false));
}

TEST_CASE("callbacks that have not run hold memory, but not against a send from a callback") {
  ProducerRig rig({.linger = {}, .buffer_memory = 4096});
  rig.runs_callbacks = false;
  std::optional<Appended> from_callback;
  rig.append({.topic = "t"}, [&](const Delivery&) { from_callback = rig.add("again"); });
  int finished = 0;
  for (; rig.add("v") == Appended::yes; ++finished) {
    deliver_all(rig);
    REQUIRE(finished < 200);
  }
  CHECK(rig.deliveries.run_callbacks() == finished + 1U);
  CHECK(from_callback == Appended::yes);
  CHECK(rig.add("v") == Appended::yes);
}

TEST_CASE("a flush round covers the earlier records and their callbacks, and no later ones") {
  ProducerRig rig;
  rig.runs_callbacks = false;
  rig.send({"earlier"});
  const std::uint64_t round = rig.deliveries.end_round();
  rig.send({"later"});
  rig.accept(rig.take(), 0);
  CHECK_FALSE(rig.deliveries.is_reported(round));
  rig.deliveries.run_callbacks();
  CHECK(rig.deliveries.is_reported(round));
  CHECK_FALSE(rig.deliveries.is_reported(rig.deliveries.end_round()));
}

TEST_CASE("a callback that throws is reported, and the others still run") {
  ProducerRig rig;
  rig.append({.topic = "t"}, [](const Delivery&) { throw std::runtime_error("ledger is shut"); });
  rig.append({.topic = "t"}, [](const Delivery&) { throw 7; });
  rig.add("after");
  deliver_all(rig);
  CHECK(rig.reports.at(0).offset == 2);
  const Error failure = rig.deliveries.take_callback_failure().value();
  CHECK(failure.code() == ErrorCode::callback_failed);
  CHECK_THAT(failure.message(), mentions("ledger is shut"));
  CHECK_FALSE(rig.deliveries.take_callback_failure());
}

TEST_CASE("only a failure that no callback hears is kept for flush") {
  ProducerRig rig;
  rig.send({"heard"});
  rig.refuse(rig.take(), ErrorCode::invalid_record);
  CHECK_FALSE(rig.deliveries.take_unheard_failure());
  rig.append({.topic = "t"});
  rig.send({"heard"});
  rig.answer(rig.take(), {.error_code = ErrorCode::invalid_timestamp, .record_errors = {{0}, {1}}});
  CHECK(rig.deliveries.take_unheard_failure().value().code() == ErrorCode::invalid_timestamp);
  CHECK_FALSE(rig.deliveries.take_unheard_failure());
}

TEST_CASE("the memory for a backlog's callbacks is given back") {
  ProducerRig rig;
  rig.warm_up();
  int delivered = 0;
  const auto deliver = [&](int batches, int records) {
    for (int batch = 0; batch < batches; ++batch) {
      for (int record = 0; record < records; ++record) {
        rig.append({.topic = "t", .partition = 0}, [&](const Delivery&) { ++delivered; });
      }
      rig.accumulator.seal_all();
    }
    deliver_all(rig);
  };
  const std::int64_t before = allocated_bytes();
  deliver(100, 500);
  const std::int64_t after_backlog = allocated_bytes() - before;
  for (int batch = 0; batch < 2500; ++batch) deliver(1, 1);
  CHECK(delivered == 52'500);
  CHECK(allocated_bytes() - before < after_backlog / 8);
}

TEST_CASE("batches that outgrow their first buffer do not each leave a large one behind") {
  ProducerRig rig;
  rig.warm_up();
  const auto deliver_uneven_batches = [&] {
    for (const int records : {1, 1, 300}) {
      for (int record = 0; record < records; ++record) {
        REQUIRE(rig.append({.topic = "t", .partition = 0, .value = hundred_bytes}) == Appended::yes);
      }
      deliver_all(rig);
    }
  };
  deliver_uneven_batches();
  deliver_uneven_batches();
  const std::int64_t before = allocated_bytes();
  for (int round = 0; round < 50; ++round) deliver_uneven_batches();
  CHECK(allocated_bytes() - before < 300 * std::ssize(hundred_bytes));
}

}  // namespace
}  // namespace weir::test
