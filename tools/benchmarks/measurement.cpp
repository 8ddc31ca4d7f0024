#include "tools/benchmarks/measurement.hpp"

#include <ctime>
#include <fstream>
#include <iostream>
#include <span>
#include <thread>
#include <vector>

namespace weir::bench {
namespace {

std::chrono::nanoseconds process_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// getrusage() would also count the harness, which this process was before exec.
std::uint64_t peak_rss_kib() {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("VmHWM:")) return std::stoull(line.substr(line.find(':') + 1));
  }
  throw std::runtime_error("/proc/self/status has no VmHWM");
}

Job parse_job(std::span<const std::string> words) {
  std::map<std::string, std::string> values;
  for (const std::string& word : words) values[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  const auto number = [&](const char* name) { return values[name].empty() ? 0 : std::stoull(values[name]); };
  return {.bootstrap = values["bootstrap"],
          .ca = values["ca"],
          .topic = values["topic"],
          .input = values["input"],
          .run = values["run"],
          .partitions = static_cast<std::int32_t>(number("partitions")),
          .records = number("records"),
          .value_size = number("value_size"),
          .codec = values["codec"],
          .payloads = values["payloads"],
          .keys = number("keys"),
          .zipf = number("zipf") != 0,
          .rate = number("rate"),
          .topology = values["topology"],
          .exactly_once = number("exactly_once") != 0,
          .transaction_size = number("transaction_size"),
          .state_dir = values["state_dir"],
          .results = number("results"),
          .threads = static_cast<std::int32_t>(number("threads")),
          .standbys = static_cast<std::int32_t>(number("standbys")),
          .history = number("history"),
          .lead_in = number("lead_in"),
          .gated = number("gated") != 0};
}

}  // namespace

Stopwatch::Reading Stopwatch::read() { return {process_cpu_time(), std::chrono::steady_clock::now()}; }

void Stopwatch::freeze() { end_ = read(); }

void Stopwatch::freeze_at(std::chrono::nanoseconds wall) { end_ = {process_cpu_time(), start_.wall + wall}; }

void Stopwatch::stop(const Tally& tally, std::string_view more_fields) const {
  const Reading end = end_.value_or(read());
  const std::chrono::nanoseconds cpu = end.cpu - start_.cpu;
  const std::chrono::nanoseconds wall = end.wall - start_.wall;
  std::cout << R"({"records": )" << tally.records << R"(, "checksum": )" << tally.checksum << R"(, "cpu_ns": )"
            << cpu.count() << R"(, "wall_ns": )" << wall.count() << R"(, "peak_rss_kib": )" << peak_rss_kib()
            << more_fields << "}\n"
            << std::flush;
}

void Pace::await_turn() {
  if (rate_ == 0 || turns_++ % (rate_ / 1'000 + 1) != 0) return;
  std::this_thread::sleep_until(start_ + std::chrono::microseconds(turns_ * 1'000'000 / rate_));
}

void await_rest() {
  constexpr std::chrono::milliseconds period{1'000};
  std::chrono::nanoseconds before{};
  do {
    before = process_cpu_time();
    std::this_thread::sleep_for(period);
  } while (process_cpu_time() - before > period / 10);
}

void await_harness() {
  std::cout << "ready\n" << std::flush;
  if (std::string reply; !std::getline(std::cin, reply)) throw std::runtime_error("the harness has gone");
}

int run_program(int argc, char** argv, const char* version, const Actions& actions) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  try {
    if (words.size() == 1 && words[0] == "version") {
      std::cout << version << '\n';
    } else if (!words.empty() && actions.contains(words[0])) {
      actions.at(words[0])(parse_job(std::span(words).subspan(1)));
    } else {
      throw std::invalid_argument("expected ACTION NAME=VALUE...");
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

}  // namespace weir::bench
