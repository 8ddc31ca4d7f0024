#include "tools/benchmarks/watch.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tools/benchmarks/input.hpp"
#include "tools/benchmarks/topics.hpp"

namespace weir::bench {

using namespace std::chrono_literals;

void time_first_output(const Job& job) {
  Consumer consumer = reader_of(job, job.output());
  for (const TopicPartition& partition : partitions_of(job, job.output())) consumer.position(partition).value();
  await_harness();
  const Stopwatch stopwatch;
  while (consumer.poll(1s).value().empty()) continue;
  stopwatch.stop({.records = 1});
}

void time_longest_pause(const Job& job) {
  using Clock = std::chrono::steady_clock;
  Consumer consumer = reader_of(job, job.output());
  std::map<std::string, std::int64_t> counts;
  Tally counted;
  std::vector<Clock::time_point> last_arrivals(job.partitions, Clock::now());
  Clock::duration longest{};
  const auto follow_until = [&](std::uint64_t wanted) {
    while (counted.records < wanted) {
      const Records records = consumer.poll(1s).value();
      const Clock::time_point now = Clock::now();
      for (const RecordView& record : records) {
        std::int64_t count = 0;
        for (const char byte : record.value.value()) count = count << 8 | static_cast<unsigned char>(byte);
        auto& known = counts.try_emplace(std::string(record.key.value()), restored_count).first->second;
        counted.records += count - std::exchange(known, count);
        longest = std::max(longest, now - std::exchange(last_arrivals.at(record.partition), now));
      }
    }
  };
  follow_until(job.records / 3);
  await_harness();
  longest = {};
  Stopwatch stopwatch;
  follow_until(job.records);
  stopwatch.freeze_at(longest);
  stopwatch.stop(counted);
}

}  // namespace weir::bench
