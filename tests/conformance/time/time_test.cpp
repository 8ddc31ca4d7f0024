#include <atomic>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <weir/admin.hpp>
#include <weir/producer.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::time_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using std::string;
using Words = ws::Stream<string, string>;
using Results = std::map<string, std::vector<std::int64_t>>;

constexpr Timestamp minute = 60'000;
constexpr Timestamp day = 1'440 * minute;

Timestamp this_minute() {
  return std::chrono::floor<std::chrono::minutes>(std::chrono::system_clock::now()).time_since_epoch().count() * minute;
}

/// An application on the default settings, but for its pace.
struct Deployment {
  explicit Deployment(std::int32_t partitions) : input(create_topic(partitions)) {}

  ws::Application start() const {
    auto application = ws::Application::open(builder.build(), config).value();
    application.start().value();
    return application;
  }

  void send(const string& key, const string& value, Timestamp time, const string& topic = {}) {
    producer.send({.topic = topic.empty() ? input : topic, .key = key, .value = value, .timestamp = time}).value();
  }
  void flush() { producer.flush().value(); }

  void write(const ws::Table<ws::Windowed<string>, std::int64_t>& counts) const {
    counts.to_stream()
        .map([](const ws::Windowed<string>& key, const std::optional<std::int64_t>& count) {
          return std::pair(key.key + "@" + std::to_string(key.window.start), std::to_string(*count));
        })
        .to(output);
  }

  Results results() const {
    Results all;
    for (const Record& record : read_all(output)) all[*record.key].push_back(std::stoll(*record.value));
    return all;
  }

  void await_drained() { Observer(config.application_id).await_drained({input}); }

  string input;
  string output = create_topic(1);
  ws::Builder builder;
  ws::Config config{
      .client = client_config(), .application_id = unique_name("app"), .consumer = {.heartbeat_interval = 200ms}};
  Producer producer = Producer::open({.client = client_config()}).value();
};

TEST_CASE("A window after a repartition counts all of an ordered backlog, on one instance or two") {
  constexpr int records = 360'000;
  const int instances = GENERATE(1, 2);
  Deployment deployment(4);
  const Timestamp start = this_minute() - 120 * minute;
  for (int i = 0; i < records; ++i) {
    deployment.send("key" + std::to_string(i % 1'000), "group" + std::to_string(i % 5), start + Timestamp{10} * i);
  }
  // The other partitions stay quiet.
  deployment.send("last", "last", start + 60 * minute);
  deployment.flush();
  deployment.write(deployment.builder.stream<string, string>(deployment.input)
                       .group_by([](const string& /*key*/, const string& value) { return value; })
                       .windowed_by(ws::TimeWindows{.size = 1min, .grace = 0s})
                       .emit_on_window_close()
                       .count());
  std::vector<ws::Application> applications;
  applications.reserve(instances);
  for (int i = 0; i < instances; ++i) applications.push_back(deployment.start());
  await("all windows to close", [&] { return deployment.results().size() == std::size_t{60} * 5; });
  for (ws::Application& application : applications) application.close().value();

  for (const auto& [window, counts] : deployment.results()) CHECK(counts == std::vector<std::int64_t>{records / 300});
}

TEST_CASE("Windows after a repartition go on closing when the input gains partitions") {
  Deployment deployment(2);
  deployment.write(deployment.builder.stream<string, string>(deployment.input)
                       .group_by([](const string& /*key*/, const string& value) { return value; })
                       .windowed_by(ws::TimeWindows{.size = 1min, .grace = 0s})
                       .emit_on_window_close()
                       .count());
  auto application = deployment.start();
  deployment.send("a", "v", 0);
  deployment.flush();
  deployment.await_drained();

  Admin::open(client_config())->create_partitions(deployment.input, 3).value();
  Producer producer = Producer::open({.client = client_config()}).value();
  for (const Timestamp time : {Timestamp{1}, minute}) {
    producer.send({.topic = deployment.input, .partition = 2, .key = "b", .value = "v", .timestamp = time}).value();
  }
  producer.flush().value();
  await("the window to close", [&] { return !deployment.results().empty(); });
  CHECK(deployment.results() == Results{{"v@0", {2}}});
}

TEST_CASE("A closed window has one result through a restart, and a timestamp from the future closes none") {
  Deployment deployment(1);
  std::atomic<int> refused = 0;
  deployment.config.deserialization_exception_handler = [&](const ws::Failure& failure) {
    refused += failure.error.code() == ErrorCode::invalid_timestamp ? 1 : 0;
    return ws::Handling::skip;
  };
  const auto extract = [](const string& /*key*/, const string& value, const RecordView& /*record*/,
                          Timestamp /*latest*/) -> Timestamp { return std::stoll(value); };
  deployment.write(deployment.builder.stream<string, string>(deployment.input, {.timestamp_extractor = extract})
                       .group_by_key()
                       .windowed_by(ws::TimeWindows{.size = 1min, .grace = 0s})
                       .count()
                       .suppress(ws::UntilWindowCloses{}));
  const Timestamp start = this_minute() - 10 * minute;
  const auto run_with = [&](const std::vector<Timestamp>& times) {
    for (const Timestamp time : times) deployment.send("a", std::to_string(time), start);
    deployment.flush();
    auto application = deployment.start();
    deployment.await_drained();
    application.close().value();
  };
  run_with(std::vector<Timestamp>(100, start));
  run_with({start + minute, start + 130 * minute, start * 1'000});
  run_with({start, start + minute, start + 2 * minute});
  CHECK(refused == 2);
  CHECK(deployment.results() ==
        Results{{"a@" + std::to_string(start), {100}}, {"a@" + std::to_string(start + minute), {2}}});
}

TEST_CASE("An outer join takes more unmatched records of one key and timestamp than a record can hold") {
  constexpr int records = 120;
  Deployment deployment(1);
  const string other = create_topic(1);
  const Words left = deployment.builder.stream<string, string>(deployment.input);
  const auto size = [](const std::optional<string>& value, const std::optional<string>& /*other*/) {
    return std::to_string(value.value_or("").size());
  };
  left.outer_join(deployment.builder.stream<string, string>(other), size, ws::JoinWindows::within(1s, 0s),
                  {.idle_timeout = 500ms})
      .to(deployment.output);
  for (int i = 0; i < records; ++i) deployment.send("a", string(10'000, 'v'), this_minute() / day * day);
  deployment.flush();
  auto application = deployment.start();
  await("the unmatched records", [&] { return !deployment.results().empty(); });
  application.close().value();
  CHECK(deployment.results() == Results{{"a", std::vector<std::int64_t>(records, 10'000)}});
}

TEST_CASE("A stream's backlog waits for a table that comes through a repartition") {
  constexpr int keys = 2'000;
  Deployment deployment(3);
  const string facts = create_topic(3);
  const Timestamp start = this_minute() - 10 * minute;
  for (int i = 0; i < keys; ++i) deployment.send("fact" + std::to_string(i), std::to_string(i), start + i, facts);
  for (int i = 0; i < keys; ++i) deployment.send(std::to_string(i), "", start + keys + i);
  deployment.flush();
  const auto counts = deployment.builder.stream<string, string>(facts)
                          .group_by([](const string& /*key*/, const string& value) { return value; })
                          .count();
  deployment.builder.stream<string, string>(deployment.input)
      .join(counts, [](const string& /*value*/, std::int64_t count) { return std::to_string(count); })
      .to(deployment.output);
  auto application = deployment.start();
  deployment.await_drained();
  application.close().value();
  CHECK(deployment.results().size() == keys);
}

TEST_CASE("A window's changelog outlasts the broker's retention, and is deleted by stream time") {
  Deployment deployment(1);
  deployment.config.repartition_purge_interval = 100ms;
  deployment.write(deployment.builder.stream<string, string>(deployment.input)
                       .group_by_key()
                       .windowed_by(ws::TimeWindows{.size = 1min, .grace = 0s})
                       .count({.name = "counts", .storage = ws::Storage::in_memory()}));
  const TopicPartition changelog{deployment.config.application_id + "-counts-changelog", 0};
  Admin admin = Admin::open(client_config()).value();
  const Timestamp start = this_minute() - 3 * day;
  const auto run_with = [&](int records, Timestamp time) {
    for (int i = 0; i < records; ++i) deployment.send("a", "", time);
    deployment.flush();
    auto application = deployment.start();
    deployment.await_drained();
    return application;
  };
  run_with(100, start).close().value();
  CHECK(admin.describe_topic_configs(changelog.topic).value().at("retention.ms").value == "-1");
  run_with(1, start).close().value();
  CHECK(deployment.results().at("a@" + std::to_string(start)).back() == 101);
  CHECK(admin.beginning_offsets({changelog}).value().at(changelog) == 0);

  const std::int64_t old_end = admin.end_offsets({changelog}).value().at(changelog);
  auto application = run_with(1, start + 2 * day);
  await("the purge", [&] { return admin.beginning_offsets({changelog}).value().at(changelog) >= old_end - 1; });
  application.close().value();
  run_with(1, start + 2 * day).close().value();
  CHECK(deployment.results().at("a@" + std::to_string(start + 2 * day)).back() == 2);
}

}  // namespace
}  // namespace weir::test::time_test
