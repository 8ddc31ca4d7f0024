#include <atomic>
#include <stdexcept>
#include <thread>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::guarantee_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using enum ws::ProcessingGuarantee;
using Text = std::string;
using Strings = std::vector<Text>;

struct Scene {
  void send(const Strings& values, const Text& key = "k") {
    for (const Text& value : values) producer.send({.topic = input, .key = key, .value = value}).value();
    producer.flush().value();
  }

  ws::Application start(const ws::Builder& builder, ws::Listeners listeners = {}) const {
    auto app = ws::Application::open(builder.build(), config, std::move(listeners)).value();
    app.start().value();
    return app;
  }

  /// Copies each record to the output, and then calls `after` with its value.
  ws::Application start_copying(const std::function<void(const Text&)>& after) const {
    ws::Builder builder;
    auto records = builder.stream<Text, Text>(input);
    records.to(output);
    records.for_each([after](const Text&, const Text& value) { after(value); });
    return start(builder);
  }

  void await_committed(const ws::Application& app, std::int64_t offset) const {
    Observer observer(config.application_id);
    await("the input to be committed", [&] { return app.error() || observer.committed(input) >= offset; });
    if (const auto error = app.error()) FAIL(error->message());
  }

  static Strings values_in(const Text& topic) {
    Strings values;
    for (const Record& record : read_settled(topic)) values.push_back(record.value.value());
    return values;
  }

  Text input = create_topic(1);
  Text output = create_topic(1);
  Producer producer = Producer::open({.client = client_config()}).value();
  ws::Config config{
      .client = client_config(), .application_id = unique_name("app"), .consumer = {.heartbeat_interval = 200ms}};
};

TEST_CASE_METHOD(Scene, "A row moves between groups once, although the grouping function fails its thread",
                 "[guarantee]") {
  config.statestore_cache_max_bytes = GENERATE(0, 10 << 20);
  std::atomic<bool> must_throw = false;
  ws::Builder builder;
  builder.table<Text, Text>(input)
      .group_by([&](const Text& row, const Text& colour) {
        if (must_throw.exchange(false)) throw std::runtime_error("out of cheese");
        return std::pair(colour, row);
      })
      .count({.name = "counts"})
      .to_stream()
      .to(output);
  auto app = start(builder, {.uncaught_error = [](const Error&) { return ws::ErrorResponse::replace_thread; }});
  Observer observer(config.application_id);
  send({"blue"}, "stays");
  send({"red"}, "moves");
  await_committed(app, 2);
  must_throw = true;
  send({"blue"}, "moves");
  await_committed(app, 3);
  observer.await_drained({config.application_id + "-counts-repartition"});
  CHECK(!must_throw);
  CHECK(observer.latest_counts(output) == Counts{{"blue", 2}, {"red", 0}});
}

TEST_CASE_METHOD(Scene, "Only the outputs that the broker refuses reach the handler, and nothing is repeated",
                 "[guarantee]") {
  config.processing_guarantee = GENERATE(at_least_once, exactly_once_v2);
  config.client.log_level = LogLevel::error;
  config.production_exception_handler = ws::Handling::dead_letter;
  const Text dead = config.errors_dead_letter_queue_topic_name = create_topic(1);
  // Several batches are in flight at once.
  config.producer.batch_size = 500;
  output = create_topic(1, {{"cleanup.policy", "compact"}, {"max.message.bytes", "2000"}});
  Strings all;
  Strings good;
  Strings bad;
  for (int i = 0; i < 1000; ++i) {
    const bool is_invalid = i % 97 == 0 || (i >= 500 && i < 560);
    const bool is_large = i % 331 == 7;
    all.push_back((is_invalid ? "invalid " : is_large ? "large " : "good ") + std::to_string(i));
    (is_invalid || is_large ? bad : good).push_back(all.back());
  }
  send(all);

  std::atomic<int> processed = 0;
  ws::Builder builder;
  builder.stream<Text, Text>(input)
      .map([&](const Text&, const Text& value) {
        ++processed;
        return std::pair(value.starts_with("invalid") ? std::nullopt : std::optional(value),
                         value.starts_with("large") ? Text(3000, 'x') : value);
      })
      .to(output);
  auto app = start(builder);
  await_committed(app, std::ssize(all));
  CHECK(values_in(output) == good);
  CHECK(values_in(dead) == bad);
  CHECK(processed == std::ssize(all));
}

TEST_CASE_METHOD(Scene, "A record that outlasts its transaction is processed in a longer one", "[guarantee]") {
  config.producer.transaction_timeout = 1s;
  config.producer.linger = 0ms;
  send({"first", "slow", "last"});
  auto app = start_copying([](const Text& value) {
    if (value == "slow") std::this_thread::sleep_for(3s);
  });
  await_committed(app, 3);
  CHECK(values_in(output) == Strings{"first", "slow", "last"});
}

TEST_CASE_METHOD(Scene, "A long poll.ms does not keep a transaction open", "[guarantee]") {
  config.poll = 10min;
  config.commit_interval = 1s;
  send({"first"});
  auto app = start_copying([](const Text&) {});
  await_committed(app, 1);
  send({"second"});
  await_committed(app, 2);
  CHECK(read_all(output, IsolationLevel::read_uncommitted).size() == 2);
}

TEST_CASE_METHOD(Scene, "Under at-least-once, what a dropped thread had yet to send is never written", "[guarantee]") {
  config.processing_guarantee = at_least_once;
  config.consumer.max_poll_interval = 3s;
  config.producer.linger = 1min;
  Admin admin = Admin::open(client_config()).value();
  std::atomic<bool> has_stalled = false;
  send({"once"});
  auto app = start_copying([&](const Text&) {
    if (has_stalled.exchange(true)) return;
    await("the group to drop the thread", [&] { return admin.describe_group(config.application_id)->members.empty(); });
  });
  await_committed(app, 1);
  CHECK(values_in(output) == Strings{"once"});
}

TEST_CASE_METHOD(Scene, "Under at-least-once, neither inputs nor restores see aborted records", "[guarantee]") {
  config.processing_guarantee = at_least_once;
  const Text changelog = config.application_id + "-counts-changelog";
  ws::Builder builder;
  builder.stream<Text, Text>(input).group_by_key().count({.name = "counts"}).to_stream().to(output);
  send({"counts"});
  await_committed(start(builder), 1);

  auto aborter = Producer::open({.client = client_config(), .transactional_id = unique_name("tx")}).value();
  aborter.init_transactions().value();
  aborter.begin_transaction().value();
  for (const Text& topic : {input, changelog}) aborter.send({.topic = topic, .key = "k", .value = "12345678"}).value();
  aborter.flush().value();
  aborter.abort_transaction().value();
  send({"counts too"});
  auto app = start(builder);
  await_committed(app, 4);
  CHECK(Observer(config.application_id).latest_counts(output) == Counts{{"k", 2}});
}

}  // namespace
}  // namespace weir::test::guarantee_test
