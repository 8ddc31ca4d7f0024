#include <algorithm>
#include <atomic>
#include <ctime>
#include <future>
#include <iterator>
#include <sstream>
#include <thread>

#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test::application_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using ws::State;

std::vector<std::string> split_words(const std::string& line) {
  std::istringstream text(line);
  return {std::istream_iterator<std::string>(text), {}};
}

ws::Topology word_count(const std::string& input, const std::string& output) {
  ws::Builder builder;
  builder.stream<ws::Ignored, std::string>(input)
      .flat_map_values(split_words)
      .group_by([](const auto&, const std::string& word) { return word; })
      .count({.name = "counts"})
      .to_stream()
      .to(output);
  return builder.build();
}

ws::Config new_config() {
  return {.client = client_config(),
          .application_id = unique_name("app"),
          .commit_interval = 100ms,
          .consumer = {.heartbeat_interval = 200ms}};
}

/// What Kafka's own tool says about a topic: its partition count and configs.
std::string summary_of(const std::string& topic, const std::string& descriptions) {
  const auto start = descriptions.find("Topic: " + topic + "\tTopicId");
  REQUIRE(start != std::string::npos);
  return descriptions.substr(start, descriptions.find('\n', start) - start) + ",";
}

TEST_CASE("Word count gives the right counts, through internal topics like Java's", "[real]") {
  const auto input = create_topic(3);
  const auto output = create_topic(2);
  TextWriter writer(input);
  writer.write(2000);

  auto config = new_config();
  config.topic_configs = {{"segment.ms", "3600000"}};
  const auto repartition = config.application_id + "-counts-repartition";
  const auto changelog = config.application_id + "-counts-changelog";
  std::vector<State> states;
  auto app = ws::Application::open(word_count(input, output), config,
                                   {.state_changed = [&](State, State to) { states.push_back(to); }})
                 .value();
  std::future<Result<void>> outcome;
  Observer observer(config.application_id);
  {
    std::packaged_task<Result<void>(std::stop_token)> run([&](std::stop_token stop) { return app.run(stop); });
    outcome = run.get_future();
    const std::jthread runner(std::move(run));
    await("RUNNING", [&] { return app.state() == State::running; });
    observer.await_drained({input, repartition});
  }
  CHECK_NOTHROW(outcome.get().value());

  CHECK(observer.latest_counts(output) == writer.counts());
  CHECK(observer.latest_counts(changelog) == writer.counts());
  REQUIRE(states.size() >= 4);
  // The group rebalances again when the leader sees the repartition topic appear.
  for (std::size_t i = 0; i + 2 < states.size(); ++i) {
    CHECK((states[i] == (i % 2 == 0 ? State::rebalancing : State::running)));
  }
  CHECK(std::vector(states.end() - 2, states.end()) == std::vector{State::pending_shutdown, State::not_running});

  const auto topics =
      output_of(java("org.apache.kafka.tools.TopicCommand",
                     {"--bootstrap-server", bootstrap(), "--describe", "--topic", config.application_id + "-.*"}));
  CHECK_THAT(summary_of(repartition, topics), mentions("PartitionCount: 3") && mentions("cleanup.policy=delete,") &&
                                                  mentions("retention.ms=-1,") && mentions("segment.bytes=52428800,") &&
                                                  mentions("message.timestamp.type=CreateTime,"));
  CHECK_THAT(summary_of(changelog, topics), mentions("PartitionCount: 3") && mentions("cleanup.policy=compact,") &&
                                                mentions("segment.ms=3600000,") &&
                                                mentions("message.timestamp.type=CreateTime,"));
}

TEST_CASE("A missing source topic ends in ERROR, with its name") {
  const auto missing = unique_name("missing");
  auto config = new_config();
  config.num_stream_threads = 2;
  auto app = ws::Application::open(word_count(missing, "unused"), config).value();
  app.start().value();
  await("ERROR", [&] { return app.state() == State::error; });
  CHECK(app.close());
  CHECK(app.state() == State::not_running);
  CHECK(app.error()->code() == ErrorCode::missing_source_topic);
  CHECK_THAT(app.error()->message(), mentions(missing));
}

TEST_CASE("A task with a large backlog on one of two inputs keeps timestamp order under a tiny memory limit") {
  const auto large = create_topic(1);
  const auto small = create_topic(1);
  constexpr Timestamp backlog = 20'000;
  auto producer = Producer::open({.client = client_config()}).value();
  const std::string padding(200, 'x');
  const Timestamp start = std::time(nullptr) * 1000 - backlog;
  std::size_t total = 0;
  for (Timestamp time = 0; time < backlog; ++time, ++total) {
    // Each record of the small topic is a batch of its own, so the task waits for that input again and again.
    const bool rare = time % 500 == 0;
    producer.send({.topic = rare ? small : large, .value = padding, .timestamp = start + time}).value();
    if (rare) producer.flush().value();
  }
  producer.close().value();

  std::vector<Timestamp> times;
  std::atomic<std::size_t> seen = 0;
  struct Recorder final : ws::Processor<ws::Ignored, ws::Ignored> {
    Recorder(std::vector<Timestamp>& all_times, std::atomic<std::size_t>& counter) : times(all_times), seen(counter) {}
    void process(const ws::Record<ws::Ignored, ws::Ignored>& record) override {
      times.push_back(record.timestamp);
      ++seen;
    }
    std::vector<Timestamp>& times;
    std::atomic<std::size_t>& seen;
  };
  ws::Builder builder;
  builder.stream<ws::Ignored, ws::Ignored>({large, small}).process([&] {
    return std::make_unique<Recorder>(times, seen);
  });

  auto config = new_config();
  config.buffered_records_per_partition = 10;
  config.consumer.max_poll_records = 50;
  config.consumer.fetch_max_wait = 50ms;
  config.consumer.max_partition_fetch_bytes = 300;
  config.consumer.fetch_buffer_max_bytes = 1024;
  auto app = ws::Application::open(builder.build(), config).value();
  app.start().value();
  await("all records", [&] { return seen >= total; });
  app.close().value();
  CHECK(times.size() == total);
  CHECK(std::ranges::is_sorted(times));
}

TEST_CASE("A thread that the group has dropped rejoins and goes on from its last commit") {
  const auto input = create_topic(1);
  TextWriter(input).write(1);
  std::atomic<bool> dropped = false;
  std::atomic<int> processed = 0;
  ws::Builder builder;
  builder.stream<ws::Ignored, ws::Ignored>(input).for_each([&](auto, auto) {
    await("max.poll.interval.ms to pass", [&] { return dropped.load(); });
    ++processed;
  });
  auto config = new_config();
  config.consumer.max_poll_interval = 3s;
  config.client.log_sink = [&](const LogEvent& event) {
    if (event.message.find("max.poll.interval.ms") != std::string_view::npos) dropped = true;
  };
  auto app = ws::Application::open(builder.build(), config).value();
  app.start().value();
  Observer(config.application_id).await_drained({input});
  CHECK(app.close());
  CHECK(processed >= 2);
  CHECK(!app.error());
}

TEST_CASE("One instance's failure can shut down the whole application") {
  const auto input = create_topic(2);
  ws::Builder builder;
  builder.stream<ws::Ignored, ws::Ignored>(input).for_each([](auto, auto) { throw std::runtime_error("poison"); });
  const auto config = new_config();
  const ws::Listeners listeners{.uncaught_error = [](const Error&) { return ws::ErrorResponse::shutdown_application; }};
  auto first = ws::Application::open(builder.build(), config, listeners).value();
  auto second = ws::Application::open(builder.build(), config, listeners).value();
  first.start().value();
  second.start().value();
  await("RUNNING", [&] { return first.state() == State::running && second.state() == State::running; });

  TextWriter(input).write(1);
  await("ERROR", [&] { return first.state() == State::error && second.state() == State::error; });
  CHECK_THAT(first.error()->message() + second.error()->message(), mentions("poison") && mentions("shut down"));
}

TEST_CASE("The main consumer's own group.member.max.bytes holds for Streams' metadata too") {
  const auto topology = word_count(create_topic(12), create_topic(1));
  auto config = new_config();
  config.client.group_member_max_bytes = 1000;
  const std::int32_t limit = GENERATE(4000, 100'000);
  config.consumer.client.group_member_max_bytes = limit;
  // The assignment holds it once, and the directory of hosts once for each task.
  config.application_server = std::string(240, 'h') + ".invalid:80";
  auto app = ws::Application::open(topology, config).value();
  app.start().value();
  await("the assignment", [&] { return app.state() == State::running || app.error(); });
  REQUIRE(app.error().has_value() == (limit == 4000));
  if (const auto error = app.error()) {
    CHECK(error->code() == ErrorCode::assignment_failed);
    CHECK_THAT(error->message(),
               mentions("directory of hosts exceeds the limit of 4000 bytes (group.member.max.bytes)"));
  }
}

TEST_CASE("An application closes while it is still looking for a broker") {
  const DeadPort port;
  auto app = ws::Application::open(word_count("in", "out"),
                                   {.client = {.bootstrap_servers = {port.address()}, .default_api_timeout = 10min},
                                    .application_id = "app"})
                 .value();
  app.start().value();
  CHECK(app.close(30s));
  CHECK(app.state() == State::not_running);
}

}  // namespace
}  // namespace weir::test::application_test
