#include "tests/conformance/recovery/instance.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <sstream>
#include <stdexcept>

namespace weir::test {

std::int64_t Report::restored_records() const {
  std::int64_t sum = 0;
  for (const Restore& restore : restores) sum += restore.records;
  return sum;
}

Instance::Instance(const Strings& arguments) : command_{.arguments = arguments, .interactive = true} {
  command_.arguments.insert(command_.arguments.begin(), build_path("tests/bin/key_count"));
}

void Instance::start(const Strings& settings) {
  Command command = command_;
  command.arguments.insert(command.arguments.end(), settings.begin(), settings.end());
  process_.emplace(command);
  should_work_ = true;
}

void Instance::kill() {
  should_work_ = false;
  process_.value().signal(SIGKILL);
  process_.value().wait();
}

void Instance::stop() {
  should_work_ = false;
  process_.value().close_input();
  if (process_.value().wait(std::chrono::minutes(5)).exit_code != 0) {
    throw std::runtime_error("an instance did not close cleanly:\n" + end_of_log());
  }
}

void Instance::freeze() {
  should_work_ = false;
  process_.value().signal(SIGSTOP);
}

void Instance::thaw() {
  process_.value().signal(SIGCONT);
  should_work_ = true;
}

bool Instance::has_failed() const { return should_work_ && (!process_.value().running() || report().state == "ERROR"); }

Report Instance::report() const {
  Report report;
  std::istringstream lines(process_.value().out());
  // The last line may be unfinished.
  for (std::string line; std::getline(lines, line) && !lines.eof();) {
    std::istringstream words(line);
    std::string event, subject;
    words >> event >> subject;
    if (event == "state") {
      report.state = subject;
    } else if (event == "started") {
      report.running.insert(subject);
    } else if (event == "stopped") {
      report.running.erase(subject);
      report.stopped.push_back(subject);
    } else if (event == "restored") {
      Report::Restore& restore = report.restores.emplace_back(Report::Restore{subject});
      words >> restore.start_offset >> restore.records;
    } else if (event == "standby") {
      words >> report.standbys[subject];
    } else {
      throw std::runtime_error("key_count wrote: " + line);
    }
  }
  return report;
}

std::string Instance::end_of_log() const {
  const std::string log = process_.value().err();
  return log.substr(log.size() - std::min<std::size_t>(log.size(), 12'000));
}

}  // namespace weir::test
