#include <algorithm>
#include <atomic>
#include <fstream>
#include <set>
#include <thread>

#include "tests/conformance/metrics/watching.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;
namespace ws = streams;

ConsumerConfig member_config() {
  return {.client = client_config(),
          .group_id = unique_name("metrics"),
          .auto_offset_reset = OffsetReset::earliest,
          .enable_auto_commit = false,
          .max_poll_records = 10};
}

Records next_records(Consumer& consumer) {
  Records records;
  await("records", [&] { return !(records = consumer.poll(100ms).value()).empty(); });
  return records;
}

TEST_CASE("A producer counts what is buffered, delivered and refused") {
  const std::string topic = create_topic(1);
  const std::string strict = create_topic(1, {{"max.message.bytes", "200"}});
  ClientConfig client = client_config();
  client.client_id = "a \"name\"";
  auto producer = Producer::open({.client = client, .linger = 60s}).value();
  const std::string value(300, 'x');
  for (int i = 0; i < 20; ++i) producer.send({.topic = topic, .value = value}).value();
  const Metrics before = producer.metrics();
  CHECK(before.sum("weir_producer_buffered_bytes") >= 20 * 300);
  CHECK(before.sum("weir_producer_delivery_seconds_count") == 0);

  producer.flush().value();
  producer.send({.topic = strict, .value = value}).value();
  REQUIRE_FALSE(producer.flush());
  producer.close().value();
  const Metrics after = producer.metrics();
  CHECK(after.sum("weir_producer_records_total") == 20);
  CHECK(after.sum("weir_producer_failed_records_total", {{"topic", topic}}) == 0);
  CHECK(after.sum("weir_producer_failed_records_total", {{"topic", strict}}) == 1);
  CHECK(after.sum("weir_producer_delivery_seconds_count") == after.sum("weir_producer_batches_total"));
  CHECK(after.sum("weir_producer_delivery_seconds_sum") > 0);
  CHECK(after.sum("weir_producer_buffered_bytes") == 0);
  CHECK(after.rate(before, "weir_producer_records_total") > 0);
  CHECK_THAT(to_prometheus(after), mentions(R"(weir_producer_records_total{client_id="a \"name\"",topic=")" + topic));

  auto consumer = Consumer::open(member_config()).value();
  consumer.assign({{topic, 0}}).value();
  for (std::size_t read = 0; read < 20;) read += next_records(consumer).size();
  CHECK(consumer.metrics().sum("weir_consumer_fetched_bytes_total").value() == after.sum("weir_producer_bytes_total"));

  const Producer successor = std::move(producer);
  CHECK(producer.metrics().samples.empty());  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("A producer counts its transactions") {
  const std::string topic = create_topic(1);
  auto producer = Producer::open({.client = client_config(), .transactional_id = unique_name("metrics")}).value();
  producer.init_transactions().value();
  for (const bool commits : {true, false, true}) {
    producer.begin_transaction().value();
    producer.send({.topic = topic, .value = "x"}).value();
    (commits ? producer.commit_transaction() : producer.abort_transaction()).value();
  }
  REQUIRE_FALSE(producer.commit_transaction());
  CHECK(producer.metrics().sum("weir_producer_commit_seconds_count") == 2);
  CHECK(producer.metrics().sum("weir_producer_aborts_total") == 1);
}

TEST_CASE("A consumer shows its lag, rebalances and commits, also to another thread") {
  const std::string topic = create_topic(2);
  auto producer = Producer::open({.client = client_config(), .linger = 60s}).value();
  for (int i = 0; i < 30; ++i) producer.send({.topic = topic, .partition = 0, .value = "x"}).value();
  producer.flush().value();

  auto consumer = Consumer::open(member_config()).value();
  consumer.subscribe({topic}).value();
  REQUIRE_FALSE(consumer.commit(Offsets{{{topic, 0}, {.offset = 1}}}));
  CHECK_FALSE(consumer.metrics().sum("weir_consumer_lag"));
  for (const int read : {10, 20, 30}) {
    REQUIRE(next_records(consumer).size() == 10);
    const Metrics metrics = consumer.metrics();
    CHECK(metrics.sum("weir_consumer_records_total") == read);
    CHECK(metrics.sum("weir_consumer_lag", {{"topic", topic}, {"partition", "0"}}) == 30 - read);
    CHECK((metrics.sum("weir_consumer_buffered_bytes") > 0) == (read < 30));
  }
  consumer.commit().value();
  consumer.commit_async().value();
  // No poll is needed to end the timing of a commit.
  const Metrics committed = await_sum(consumer, "weir_consumer_commit_seconds_count", 2);
  CHECK(committed.sum("weir_consumer_failed_commits_total") == 1);
  CHECK(committed.sum("weir_consumer_rebalances_total") == 1);
  CHECK(committed.sum("weir_consumer_assigned_partitions") == 2);
  CHECK(consumer.metrics().sum("weir_consumer_last_poll_age_seconds") >
        committed.sum("weir_consumer_last_poll_age_seconds"));

  consumer.seek({topic, 0}, 5).value();
  consumer.pause({{topic, 0}}).value();
  {
    const std::jthread poller([&](const std::stop_token& stop) { std::ignore = consumer.poll({10min, stop}); });
    await_sum(consumer, "weir_consumer_lag", 25, {{"partition", "0"}});
    await_sum(consumer, "weir_consumer_lag", 0, {{"partition", "1"}});
  }
  consumer.close().value();
  CHECK(consumer.metrics().sum("weir_consumer_records_total") == 30);
  CHECK(consumer.metrics().sum("weir_consumer_assigned_partitions") == 0);
  CHECK_FALSE(consumer.metrics().sum("weir_consumer_lag"));
}

TEST_CASE_METHOD(WatchedApplication, "Streams counts each record's fate, its cache and its restores") {
  config.processing_guarantee =
      GENERATE(ws::ProcessingGuarantee::at_least_once, ws::ProcessingGuarantee::exactly_once_v2);
  config.deserialization_exception_handler = ws::Handling::skip;
  config.client.log_level = LogLevel::error;
  // The changelog's records get these times, and the broker would delete old ones.
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()).time_since_epoch() / 1ms;
  for (const int shift : {0, 1, 2, -5'000}) send("a", std::to_string(now + shift));
  for (const char* time : {"-1", "no number"}) send("a", time);
  send(std::nullopt, std::to_string(now));
  send("b", std::to_string(now));
  const std::string changelog = config.application_id + "-counts-changelog";
  {
    auto app = open();
    CHECK(app.metrics().sum("weir_streams_state", {{"state", "CREATED"}}) == 1);
    app.start().value();
    const Metrics running = await_sum(app, "weir_streams_records_total", 6);
    CHECK(running.sum("weir_streams_state", {{"state", "RUNNING"}}) == 1);
    CHECK(running.sum("weir_streams_state") == 1);
    CHECK(running.sum("weir_streams_tasks", {{"status", "running"}, {"thread", "1"}}) == 1);
    CHECK(running.sum("weir_streams_cache_bytes") > 0);
    CHECK(running.sum("weir_consumer_lag", {{"topic", input}}) == 0);
    await("the changelog",
          [&] { return app.metrics().sum("weir_producer_records_total", {{"topic", changelog}}) >= 2; });
    app.close().value();

    const Metrics closed = app.metrics();
    CHECK(closed.sum("weir_streams_records_total") == 6);
    CHECK(closed.sum("weir_streams_late_records_total", {{"node", "count"}}) == 1);
    CHECK(closed.sum("weir_streams_dropped_records_total", {{"node", "count"}}) == 2);
    CHECK(closed.sum("weir_streams_dropped_records_total", {{"node", "source"}}) == 1);
    CHECK(closed.sum("weir_streams_skipped_records_total") == 1);
    CHECK(closed.sum("weir_streams_cache_misses_total") == 2);
    CHECK(closed.sum("weir_streams_cache_hits_total") == 2);
    CHECK(closed.sum("weir_streams_commit_seconds_count") >= 1);
    CHECK(closed.sum("weir_streams_restored_records_total") == 0);
    CHECK(closed.sum("weir_streams_tasks") == 0);
    CHECK_FALSE(closed.sum("weir_producer_buffered_bytes"));
  }

  std::optional<ws::Application> app;
  std::atomic<bool> showed_all_remaining = false;
  app = open({.restore_progress = [&](const ws::RestoreProgress& progress) {
    if (progress.stage != ws::RestoreProgress::Stage::started) return;
    const auto remaining = app->metrics().sum("weir_streams_restore_remaining_offsets", {{"store", "counts"}});
    showed_all_remaining = remaining >= 2 && remaining == static_cast<double>(progress.end_offset);
  }});
  app->start().value();
  const Metrics restored = await_sum(*app, "weir_streams_tasks", 1, {{"status", "running"}});
  app->close().value();
  CHECK(showed_all_remaining);
  const auto logged = static_cast<double>(read_all(changelog, IsolationLevel::read_uncommitted).size());
  CHECK(restored.sum("weir_streams_restored_records_total", {{"store", "counts"}}) == logged);
  CHECK(restored.sum("weir_streams_restore_remaining_offsets") == 0);
}

TEST_CASE_METHOD(WatchedApplication, "A thread that replaces a failed one goes on from its counts") {
  std::atomic<int> failures = 0;
  config.client.log_level = LogLevel::off;
  config.client.retry_backoff_max = 100ms;
  config.errors_dead_letter_queue_topic_name = create_topic(1);
  config.deserialization_exception_handler = [&](const ws::Failure&) {
    return failures++ == 0 ? ws::Handling::fail : ws::Handling::dead_letter;
  };
  send("a", "1");
  auto app = open({.uncaught_error = [](const Error&) { return ws::ErrorResponse::replace_thread; }});
  app.start().value();
  await("a commit", [&] { return app.metrics().sum("weir_streams_commit_seconds_count") >= 1; });
  send("a", "no number");
  const Metrics metrics = await_sum(app, "weir_streams_dead_letters_total", 1);
  CHECK(metrics.sum("weir_streams_thread_failures_total") == 1);
  CHECK(metrics.sum("weir_streams_records_total") == 1);
  CHECK(metrics.sum("weir_streams_cache_misses_total") == 1);
}

TEST_CASE_METHOD(WatchedApplication, "The manual lists exactly the metrics that there are, and no sample comes twice") {
  config.processing_guarantee = ws::ProcessingGuarantee::exactly_once_v2;
  config.num_stream_threads = 2;
  send(std::nullopt, "1");
  send("a", "1");
  auto app = open();
  app.start().value();
  await_sum(app, "weir_producer_records_total", 1);
  await_sum(app, "weir_consumer_lag", 0, {{"topic", input}});
  const Metrics metrics = await_sum(app, "weir_streams_dropped_records_total", 1);

  std::set<std::pair<std::string, Metric::Labels>> distinct;
  std::set<std::string> names;
  for (const Metric& sample : metrics.samples) {
    distinct.emplace(sample.name, sample.labels);
    names.insert(
        sample.name.substr(0, sample.kind == Metric::Kind::histogram ? sample.name.rfind('_') : std::string::npos));
  }
  CHECK(distinct.size() == metrics.samples.size());

  std::set<std::string> listed;
  std::ifstream page(source_path("docs/metrics.md"));
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| `weir_")) listed.insert(line.substr(3, line.find('`', 3) - 3));
  }
  CHECK(listed == names);
}

}  // namespace
}  // namespace weir::test
