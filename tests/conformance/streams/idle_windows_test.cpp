#include <future>
#include <thread>

#include <weir/admin.hpp>
#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"

namespace weir::test::idle_windows_test {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;

/// Counts values in windows of a second, behind a repartition topic.
struct QuietWindows {
  ws::Application open() const {
    ws::Builder builder;
    const auto windowed = builder.stream<std::string, std::string>(input)
                              .group_by([](const std::string&, const std::string& value) { return value; })
                              .windowed_by(ws::TimeWindows{.size = 1s, .grace = 0s});
    windowed.count({.name = "counts"})
        .suppress(ws::UntilWindowCloses{.idle_timeout = 1s, .name = "closed"})
        .to_stream()
        .map([](const ws::Windowed<std::string>& key, const std::optional<std::int64_t>& count) {
          return std::pair(key.key + "@" + std::to_string(key.window.start), std::to_string(*count));
        })
        .to(output);
    windowed.late_records().to(late);
    return ws::Application::open(builder.build(), config).value();
  }

  void send(const ProducerRecord& record) {
    producer.send(record).value();
    producer.flush().value();
  }
  void send(const std::string& key, Timestamp time) {
    send({.topic = input, .key = key, .value = "x", .timestamp = time});
  }

  std::string input = create_topic(2);
  std::string output = create_topic(1);
  std::string late = create_topic(1);
  ws::Config config{.client = client_config(),
                    .application_id = unique_name("app"),
                    .commit_interval = 100ms,
                    .consumer = {.heartbeat_interval = 200ms}};
  Producer producer = Producer::open({.client = client_config()}).value();
};

TEST_CASE("A window closes on a quiet input, and stays closed after a restart") {
  QuietWindows windows;
  windows.config.processing_guarantee =
      GENERATE(ws::ProcessingGuarantee::at_least_once, ws::ProcessingGuarantee::exactly_once_v2);
  for (const char* key : {"a", "b", "c", "d"}) windows.send(key, 500);
  {
    auto app = windows.open();
    app.start().value();
    await("the window to close", [&] { return !read_all(windows.output).empty(); });
    app.close(30s).value();
  }
  windows.send("a", 600);
  auto app = windows.open();
  app.start().value();
  await("the late record", [&] { return !read_all(windows.late).empty(); });
  windows.send("a", 5'900);
  await("the next window to close", [&] { return read_all(windows.output).size() >= 2; });
  app.close(30s).value();
  std::vector<std::string> results;
  for (const Record& record : read_all(windows.output)) results.push_back(*record.key + "=" + *record.value);
  CHECK(results == std::vector<std::string>{"x@0=4", "x@5000=1"});
}

TEST_CASE("A suppression refuses a changelog in a format that it does not know") {
  QuietWindows windows;
  const std::string changelog = windows.config.application_id + "-closed-store-changelog";
  Admin::open(client_config()).value().create_topic({changelog, 2, -1, {{"cleanup.policy", "compact"}}}).value();
  const std::vector<HeaderView> version{{"v", "\x04"}};
  windows.send({.topic = changelog, .key = "key", .value = "value", .headers = version});
  auto app = windows.open();
  std::packaged_task<Result<void>(std::stop_token)> run([&](std::stop_token stop) { return app.run(std::move(stop)); });
  auto outcome = run.get_future();
  const std::jthread runner(std::move(run));
  await("the failure", [&] { return outcome.wait_for(0s) == std::future_status::ready; });
  CHECK(outcome.get().error().message().find("has version 4, but only version 3") != std::string::npos);
}

}  // namespace
}  // namespace weir::test::idle_windows_test
