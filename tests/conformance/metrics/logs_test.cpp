#include <algorithm>
#include <cstdio>
#include <mutex>
#include <stdexcept>
#include <vector>

#include <unistd.h>

#include "tests/conformance/metrics/watching.hpp"
#include "tests/support/catch.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

/// Takes what the process writes to standard error, for as long as it lives.
class StandardError {
 public:
  StandardError() { ::dup2(::fileno(file_), STDERR_FILENO); }
  StandardError(const StandardError&) = delete;
  StandardError& operator=(const StandardError&) = delete;
  ~StandardError() {
    ::dup2(original_, STDERR_FILENO);
    ::close(original_);
    std::fclose(file_);
  }

  std::string text() const {
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(::pread(::fileno(file_), bytes.data(), bytes.size(), 0), 0));
    return bytes;
  }

 private:
  std::FILE* file_ = std::tmpfile();
  int original_ = ::dup(STDERR_FILENO);
};

/// The whole life of a producer, a group's member and a streams application that a second thread joins.
void use_every_client(WatchedApplication& scene) {
  auto producer = Producer::open({.client = scene.config.client}).value();
  producer.send({.topic = scene.input, .key = "a", .value = "1"}).value();
  producer.close().value();

  auto consumer =
      Consumer::open(
          {.client = scene.config.client, .group_id = unique_name("logs"), .auto_offset_reset = OffsetReset::earliest})
          .value();
  consumer.subscribe({scene.input}).value();
  await("the record", [&] { return !consumer.poll(100ms).value().empty(); });
  consumer.close().value();

  scene.config.consumer.heartbeat_interval = 100ms;
  auto app = scene.open();
  app.start().value();
  await("a commit", [&] { return app.metrics().sum("weir_streams_commit_seconds_count") >= 1; });
  app.add_stream_thread().value();
  await("a rebalance", [&] { return app.metrics().sum("weir_consumer_rebalances_total") >= 3; });
  app.close().value();
}

TEST_CASE_METHOD(WatchedApplication, "Nothing is logged while all is well") {
  config.processing_guarantee =
      GENERATE(streams::ProcessingGuarantee::at_least_once, streams::ProcessingGuarantee::exactly_once_v2);
  const StandardError standard_error;
  config.client = {.bootstrap_servers = {bootstrap()}};
  use_every_client(*this);
  CHECK(standard_error.text() == "");
}

TEST_CASE_METHOD(WatchedApplication, "A sink gets the lines of all clients, and standard error gets none") {
  const StandardError standard_error;
  std::mutex mutex;
  std::string sources;
  config.client.client_id = "mine";
  config.client.log_level = LogLevel::debug;
  config.client.log_sink = [&](const LogEvent& event) {
    const std::scoped_lock lock(mutex);
    sources += "[" + std::string(event.source) + "]";
  };
  use_every_client(*this);
  for (const char* source : {"[mine]", "[mine-StreamThread-2]", "[mine-StreamThread-1-consumer]"})
    CHECK_THAT(sources, mentions(source));
  CHECK(standard_error.text() == "");
}

TEST_CASE("A warning goes to standard error if there is no sink, or if that throws") {
  const LogSink sink = GENERATE(LogSink(), LogSink([](const LogEvent&) { throw std::runtime_error("full"); }));
  const StandardError standard_error;
  ClientConfig::from_properties({{"no.such.key", "1"}}, sink).value();
  CHECK_THAT(standard_error.text(), mentions(" WARN ") && mentions("no.such.key"));
}

}  // namespace
}  // namespace weir::test
