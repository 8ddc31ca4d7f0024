#pragma once

#include <csignal>
#include <map>
#include <memory>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "tests/conformance/streams/helpers.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/kafka.hpp"
#include "tests/support/process.hpp"

namespace weir::test {

inline Command word_count_command(const std::string& servers, const std::string& input, const std::string& output,
                                  const std::vector<std::string>& settings,
                                  const std::string& program = build_path("bin/word_count")) {
  Command command{{program, "-b", servers, "--input", input, "--output", output}};
  for (const auto& setting : settings) command.arguments.insert(command.arguments.end(), {"-X", setting});
  return command;
}

/// By the log: each task that is running now, and its thread.
inline std::map<std::string, std::string> running_tasks(const Process& process) {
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
struct WordCountDeployment {
  std::unique_ptr<Process> start(std::vector<std::string> settings = {},
                                 const std::string& program = build_path("bin/word_count")) const {
    settings.insert(settings.begin(), {"application.id=" + id, "num.stream.threads=2", "heartbeat.interval.ms=200"});
    return std::make_unique<Process>(word_count_command(bootstrap(), input, output, settings, program));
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

}  // namespace weir::test
