// Automatic commits cover only the records that the application has finished.

#include <future>
#include <stdexcept>

#include <weir/admin.hpp>

#include "tests/conformance/consumer/members.hpp"

namespace weir::test::finished_work_test {
namespace {

using namespace std::chrono_literals;

/// Each poll brings ten records, and commits first.
struct Working {
  Working() {
    fill(partition, 30);
    config.enable_auto_commit = true;
    config.auto_commit_interval = 0ms;
    config.max_poll_records = 10;
    log.capture(config.client);
    consumer = Consumer::open(config).value();
    consumer->subscribe({partition.topic}, {.revoked = [this](auto) { on_revoked(); }}).value();
  }

  Records next() {
    Records records;
    repeat_until("records came", [&] { return !(records = consumer->poll(100ms).value()).empty(); });
    return records;
  }

  /// What a poll commits now.
  std::int64_t committed() {
    consumer->pause({partition}).value();
    consumer->poll(0s).value();
    consumer->resume({partition}).value();
    return consumer->committed({partition}).value().at(partition).offset;
  }

  std::int64_t committed_by_close() {
    consumer->close().value();
    return Admin::open(client_config())->list_group_offsets(config.group_id).value().at(partition).offset;
  }

  static void fail_on_a_worker(Records records) {
    auto work =
        std::async(std::launch::async, [](Records /*own*/) { throw std::runtime_error("no"); }, std::move(records));
    CHECK_THROWS(work.get());
  }

  const TopicPartition partition{create_topic(2), 0};
  LogLines log;
  ConsumerConfig config = consumer_config(unique_name("group"));
  std::function<void()> on_revoked = [] {};
  std::optional<Consumer> consumer;
};

TEST_CASE_METHOD(Working, "automatic commits stop at the oldest Records that is alive") {
  Records oldest = next();
  Records middle = next();
  next();
  CHECK(committed() == 0);
  std::async(std::launch::async, [&] { oldest = {}; }).get();
  CHECK(committed() == 10);

  SECTION("until it is destroyed") {
    middle = {};
    CHECK(committed() == 30);
  }
  SECTION("on its own partition only") {
    const TopicPartition other{partition.topic, 1};
    fill(other, 5);
    next();
    CHECK(committed() == 10);
    CHECK(consumer->committed({other}).value().at(other).offset == 5);
  }
  SECTION("also in close, which says so") {
    CHECK(committed_by_close() == 10);
    CHECK(log.count("from offset 10 will be read again") == 1);
    consumer.reset();
    CHECK(middle[0].value == "10");
  }
  SECTION("which the revoked callback may still finish") {
    on_revoked = [&] { middle = {}; };
    CHECK(committed_by_close() == 30);
    CHECK(log.count("read again") == 0);
  }
  SECTION("also in a rebalance, after which it is read again and holds nothing up") {
    consumer->enforce_rebalance().value();
    CHECK(next()[0].offset == 10);
    CHECK(committed() == 20);
  }
  SECTION("also after a seek") {
    const std::int64_t offset = GENERATE(5, 25);
    consumer->seek(partition, offset).value();
    CHECK(committed() == std::min<std::int64_t>(offset, 10));
  }
  SECTION("but never go back behind the application's own commit") {
    consumer->commit({{partition, {15}}}).value();
    CHECK(committed() == 15);
    consumer->commit().value();
    CHECK(committed_by_close() == 30);
  }
}

TEST_CASE_METHOD(Working, "a loop that polls into one variable commits all its work") {
  Records records;
  for (int turn = 0; turn < 3; ++turn) records = next();
  records = consumer->poll(0s).value();
  CHECK(committed_by_close() == 30);
}

TEST_CASE_METHOD(Working, "automatic commits stop at a Records that an exception has destroyed") {
  next();
  fail_on_a_worker(next());
  next();
  CHECK(committed() == 10);
  CHECK(log.count("an exception has destroyed the records") == 1);

  SECTION("for good") { CHECK(committed_by_close() == 10); }
  SECTION("until a seek, from which they are held anew") {
    consumer->commit().value();
    consumer->seek(partition, 10).value();
    Records again = next();
    CHECK(committed() == 10);
    again = {};
    CHECK(committed() == 20);
  }
  SECTION("until a seek just past it") {
    consumer->seek(partition, 20).value();
    next();
    CHECK(committed() == 30);
  }
  SECTION("until a commit past it") {
    consumer->commit({{partition, {20}}}).value();
    CHECK(committed() == 30);
  }
}

TEST_CASE_METHOD(Working, "a seek to a later failure does not answer for an earlier one") {
  fail_on_a_worker(next());
  const bool are_adjacent = GENERATE(true, false);
  if (!are_adjacent) next();
  fail_on_a_worker(next());
  consumer->seek(partition, are_adjacent ? 10 : 20).value();
  next();
  CHECK(committed() == 0);
}

TEST_CASE_METHOD(Working, "a Records that fails after a seek back to it holds nothing up") {
  Records stale = next();
  consumer->seek(partition, 5).value();
  next();
  CHECK(committed() == 0);
  fail_on_a_worker(std::move(stale));
  CHECK(committed() == 15);
}

}  // namespace
}  // namespace weir::test::finished_work_test
