#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <mutex>

#include <weir/streams.hpp>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/temporary_directory.hpp"

namespace weir::test::state_test {
namespace {

namespace fs = std::filesystem;
namespace ws = weir::streams;
using namespace std::chrono_literals;

/// Enough for a table file of many blocks.
constexpr std::int64_t keys = 6000;

/// An application that counts by key, run again and again on one state directory.
class Counter {
 public:
  Counter() {
    config_.client.log_level = LogLevel::warn;
    config_.client.log_sink = [this](const LogEvent& event) {
      const std::lock_guard lock(mutex_);
      warnings.append(event.message) += '\n';
    };
  }

  ws::Application open() {
    ws::Builder builder;
    builder.stream<std::string, std::string>(input_).group_by_key().count({.name = "counts"}).to_stream().to(output_);
    const auto add_up = [this](const ws::RestoreProgress& progress) {
      if (progress.stage == ws::RestoreProgress::Stage::finished) restored_ += progress.records;
    };
    return ws::Application::open(builder.build(), config_, {.restore_progress = add_up}).value();
  }

  /// Has each key counted once more, and returns how many records were restored.
  std::int64_t run() {
    auto producer = Producer::open({.client = client_config()}).value();
    for (std::int64_t key = 0; key < keys; ++key) {
      producer.send({.topic = input_, .key = std::to_string(key), .value = "v"}).value();
    }
    producer.close().value();
    restored_ = 0;
    auto app = open();
    app.start().value();
    CHECK(app.clean_up().error().code() == ErrorCode::illegal_state);
    Observer(config_.application_id).await_drained({input_});
    app.close().value();
    return restored_;
  }

  bool all_counts_are(std::int64_t count) {
    const Counts counts = Observer(config_.application_id).latest_counts(output_);
    return std::ssize(counts) == keys &&
           std::ranges::all_of(counts, [&](const auto& entry) { return entry.second == count; });
  }

  TemporaryDirectory directory;
  std::string warnings;

 private:
  std::string input_ = create_topic(1);
  std::string output_ = create_topic(1);
  std::mutex mutex_;
  std::atomic<std::int64_t> restored_ = 0;
  ws::Config config_{.client = client_config(),
                     .application_id = unique_name("app"),
                     .commit_interval = 200ms,
                     .state_dir = directory.path(),
                     .consumer = {.heartbeat_interval = 200ms}};
};

TEST_CASE("A restart restores nothing, unless the state was cleaned up or is damaged") {
  Counter counter;
  counter.run();
  CHECK(counter.run() == 0);
  CHECK(counter.all_counts_are(2));

  CHECK(counter.open().clean_up());
  CHECK(counter.run() == 2 * keys);
  CHECK(counter.all_counts_are(3));

  for (const auto& file : fs::recursive_directory_iterator(counter.directory.path())) {
    if (file.path().parent_path().extension() != ".log") continue;
    std::fstream(file.path(), std::ios::in | std::ios::out) << "not what was written here";
  }
  CHECK(counter.run() >= 3 * keys);
  CHECK_THAT(counter.warnings, mentions("is damaged"));
  CHECK(counter.all_counts_are(4));
}

}  // namespace
}  // namespace weir::test::state_test
