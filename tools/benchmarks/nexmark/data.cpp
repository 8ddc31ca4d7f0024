// Writes Nexmark's input, and says what a run should have written and what it did.

#include <chrono>
#include <map>
#include <string>
#include <string_view>

#include <weir/producer.hpp>

#include "tools/benchmarks/measurement.hpp"
#include "tools/benchmarks/nexmark/generator.hpp"
#include "tools/benchmarks/nexmark/model.hpp"
#include "tools/benchmarks/topics.hpp"

namespace weir::bench::nexmark {
namespace {

using namespace std::chrono_literals;

void fill(const Job& job) {
  const Stopwatch stopwatch;
  auto producer = Producer::open({.client = client_of(job), .linger = 100ms, .batch_size = 64 << 10}).value();
  Tally tally;
  generate(job.records, [&](const Event& event) {
    producer.send({.topic = job.topic, .value = json_of(event), .timestamp = time_of(event)}).value();
    ++tally.records;
  });
  producer.close().value();
  stopwatch.stop(tally);
}

/// Adds a record of the output or a row of a store, unless its window may still be open.
void compare(Tally& tally, const Job& job, std::string_view store, std::string_view key, std::string_view value) {
  if (!model_of(job.topology).is_open(job.records, store, key)) digest(tally, std::string(store).append(key), value);
}

void expect(const Job& job, bool of_changelogs) {
  const Stopwatch stopwatch;
  Tally tally;
  model_of(job.topology).run(job.records, [&](std::string_view store, std::string_view key, std::string_view value) {
    if (store.empty() != of_changelogs) compare(tally, job, store, key, value);
  });
  stopwatch.stop(tally);
}

/// Every record counts, so a result that comes twice or before it is final is a fault.
void read_back(const Job& job) {
  const Stopwatch stopwatch;
  Tally tally;
  read_topic(job, job.output(),
             [&](const RecordView& record) { compare(tally, job, "", record.key.value(), record.value.value()); });
  stopwatch.stop(tally);
}

void read_changelogs(const Job& job) {
  const Stopwatch stopwatch;
  Tally tally;
  for (const std::string& store : model_of(job.topology).stores) {
    std::map<std::string, std::string> rows;
    read_topic(job, job.run + "-" + store + "-changelog", [&](const RecordView& record) {
      if (record.value) {
        rows[std::string(record.key.value())] = *record.value;
      } else {
        rows.erase(std::string(record.key.value()));
      }
    });
    for (const auto& [key, value] : rows) compare(tally, job, store, key, value);
  }
  stopwatch.stop(tally);
}

}  // namespace
}  // namespace weir::bench::nexmark

int main(int argc, char** argv) {
  using namespace weir::bench;
  return run_program(argc, argv, WEIR_VERSION,
                     {{"fill", nexmark::fill},
                      {"expect", [](const Job& job) { nexmark::expect(job, false); }},
                      {"expect_changelogs", [](const Job& job) { nexmark::expect(job, true); }},
                      {"read_back", nexmark::read_back},
                      {"read_changelogs", nexmark::read_changelogs}});
}
