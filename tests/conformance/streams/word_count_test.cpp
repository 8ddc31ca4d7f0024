#include <algorithm>
#include <csignal>
#include <future>
#include <memory>
#include <set>
#include <sstream>
#include <thread>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test::word_count_test {
namespace {

using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

Command word_count(const std::string& servers, const std::string& input, const std::string& output,
                   const Strings& settings) {
  Command command{{build_path("bin/word_count"), "-b", servers, "--input", input, "--output", output}};
  for (const auto& setting : settings) command.arguments.insert(command.arguments.end(), {"-X", setting});
  return command;
}

/// By the log: each task that is running now, and its thread.
std::map<std::string, std::string> running_tasks(const Process& process) {
  std::map<std::string, std::string> tasks;
  std::istringstream log(process.err());
  for (std::string line; std::getline(log, line);) {
    std::istringstream words(line);
    std::string time, level, thread, subject, task;
    words >> time >> level >> thread >> subject >> task;
    if (subject == "task" && line.ends_with("to RUNNING")) tasks[task] = thread;
    if (subject == "task" && line.ends_with("to SUSPENDED")) tasks.erase(task);
  }
  return tasks;
}

/// The topics of one word count application, with four partitions and so eight tasks.
struct Deployment {
  std::unique_ptr<Process> start(Strings settings = {}) const {
    settings.insert(settings.begin(), {"application.id=" + id, "num.stream.threads=2", "heartbeat.interval.ms=200"});
    return std::make_unique<Process>(word_count(bootstrap(), input, output, settings));
  }

  /// Waits until all four threads run some of the tasks, and each task runs once.
  static void await_sharing(const Process& first, const Process& second) {
    await("the processes to share the tasks", [&] {
      if (!first.running() || !second.running()) throw std::runtime_error(first.err() + second.err());
      auto tasks = running_tasks(first);
      auto others = running_tasks(second);
      tasks.merge(others);
      std::set<std::string> threads;
      for (const auto& [task, thread] : tasks) threads.insert(thread);
      return others.empty() && tasks.size() == 8 && threads.size() == 4;
    });
  }

  void await_progress() {
    const auto before = observer.committed(repartition);
    await("more words to be counted", [&] { return observer.committed(repartition) > before; });
  }

  Counts final_counts(const Process& last) {
    observer.await_drained({input, repartition});
    stop(last);
    return observer.latest_counts(output);
  }

  static void stop(const Process& process, int signal = SIGTERM) {
    process.signal(signal);
    const auto outcome = process.wait();
    INFO(outcome.err);
    REQUIRE(outcome.exit_code == 0);
    CHECK(outcome.err.ends_with("from PENDING_SHUTDOWN to NOT_RUNNING\n"));
  }

  std::string id = unique_name("word-count");
  std::string input = create_topic(4);
  std::string output = create_topic(2);
  std::string repartition = id + "-counts-repartition";
  Observer observer{id};
};

/// Keeps writing lines until `finish()`, which returns the counts of their words.
class Load {
 public:
  explicit Load(const std::string& topic) {
    std::packaged_task<Counts(std::stop_token)> task([topic](const std::stop_token& stop) {
      TextWriter writer(topic);
      for (; !stop.stop_requested(); std::this_thread::sleep_for(10ms)) writer.write(10);
      return writer.counts();
    });
    counts_ = task.get_future();
    thread_ = std::jthread(std::move(task));
  }

  Counts finish() {
    thread_.request_stop();
    return counts_.get();
  }

 private:
  std::future<Counts> counts_;
  std::jthread thread_;
};

TEST_CASE("word_count lower-cases ASCII, splits on everything else, and passes over null values") {
  Deployment app;
  auto producer = Producer::open({.client = client_config()}).value();
  for (const NullableBytes line : {NullableBytes("The cat's_hat, THE 2nd caf\xc3\xa9the"), {}, {""}, {"\tcat\n"}}) {
    producer.send({.topic = app.input, .value = line}).value();
  }
  producer.close().value();
  const auto process = app.start();
  process->wait_for_output("instance moves from REBALANCING to RUNNING");
  CHECK(app.final_counts(*process) == Counts{{"2nd", 1}, {"caf", 1}, {"cat", 2}, {"s_hat", 1}, {"the", 3}});
}

TEST_CASE("After kill -9 of one word_count, the other restores its state and no count ends too low") {
  Deployment app;
  Load load(app.input);
  const Strings settings{"session.timeout.ms=6000"};
  const auto victim = app.start(settings);
  const auto survivor = app.start(settings);
  Deployment::await_sharing(*victim, *survivor);
  app.await_progress();
  app.await_progress();

  victim->signal(SIGKILL);
  await("the survivor to run all tasks", [&] { return running_tasks(*survivor).size() == 8; });
  const Counts expected = load.finish();
  Counts counts = app.final_counts(*survivor);
  CHECK(counts.size() == expected.size());
  CHECK(std::ranges::all_of(expected, [&](const auto& word) { return counts[word.first] >= word.second; }));
}

TEST_CASE("After clean stops and restarts of word_count under load, the counts are exact") {
  Deployment app;
  Load load(app.input);
  auto first = app.start();
  auto second = app.start();
  Deployment::await_sharing(*first, *second);
  app.await_progress();

  Deployment::stop(*first, SIGINT);
  first = app.start();
  Deployment::await_sharing(*first, *second);

  // This stop meets the rebalance that a third process sets off, and the next the one that this stop does.
  const auto third = app.start();
  third->wait_for_output("to PARTITIONS_ASSIGNED");
  Deployment::stop(*second);
  Deployment::stop(*first);
  app.await_progress();
  Deployment::stop(*third);

  const auto last = app.start({"isolation.level=read_committed"});
  app.await_progress();
  const Counts expected = load.finish();
  CHECK(app.final_counts(*last) == expected);
}

TEST_CASE("word_count fails with a one-line cause") {
  const DeadPort port;
  const auto missing = unique_name("missing");
  Strings settings{"application.id=" + unique_name("word-count"), "log.level=off"};
  std::string servers = bootstrap();
  std::string input = create_topic(1);
  std::string output = create_topic(1);
  std::string cause;
  SECTION("for a missing input topic") { input = cause = missing; }
  SECTION("for a missing output topic") {
    output = cause = missing;
    settings.emplace_back("default.api.timeout.ms=5000");
  }
  SECTION("for an unreachable broker") {
    servers = cause = port.address();
    settings.emplace_back("default.api.timeout.ms=1000");
  }
  SECTION("for a bad config value") {
    settings.emplace_back("num.stream.threads=many");
    cause = "num.stream.threads";
  }
  const auto outcome = run(word_count(servers, input, output, settings));
  CHECK(outcome.exit_code == 1);
  CHECK_THAT(outcome.err, mentions("word_count: ") && mentions(cause));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
}

}  // namespace
}  // namespace weir::test::word_count_test
