#include <array>
#include <cstdint>
#include <string>
#include <utility>

#include <fmt/format.h>

#include <weir/streams.hpp>

#include "tools/faults/worker/worker.hpp"

namespace weir::chaos {
namespace {

// checker.py computes the same tallies from the events that Java read.
constexpr std::int64_t lanes = 16;
constexpr std::int64_t bits = 64;

/// An event goes to two keys. One lasts for the whole run. In the other, no two events share a bit, so that a loss
/// and a repeat cannot cancel out.
std::array<std::pair<std::string, std::int64_t>, 2> spread(const std::string& event) {
  const std::size_t colon = event.find(':');
  const std::int64_t number = std::stoll(event.substr(colon + 1));
  const std::int64_t lane = number % lanes;
  const std::int64_t bit = number / lanes % bits;
  return {{{fmt::format("all/{}", lane), bit},
           {fmt::format("{}/{}/{}", event.substr(0, colon), number / lanes / bits, lane), bit}}};
}

/// A tally is "count:mask".
std::string add(const std::string& tally, std::int64_t bit) {
  const std::uint64_t mask = std::stoull(tally.substr(tally.find(':') + 1));
  return fmt::format("{}:{}", std::stoll(tally) + 1, mask | (std::uint64_t{1} << bit));
}

/// Shows that this instance is at work, without a line for each record.
void journal_progress() {
  thread_local std::int64_t records = 0;
  if (++records % 50 == 0) journal("processed\n");
}

streams::Topology topology(const std::string& output) {
  streams::Builder builder;
  builder.stream<streams::Ignored, std::string>("events")
      .flat_map([](const auto&, const std::string& event) {
        journal_progress();
        return spread(event);
      })
      // A fixed count, because partitions are added to the source.
      .repartition({.partitions = 4})
      .group_by_key()
      .aggregate(std::string("0:0"),
                 [](const std::string&, std::int64_t bit, std::string& tally) {
                   journal_progress();
                   tally = add(tally, bit);
                 },
                 {.name = "tallies"})
      .to_stream()
      .to(output);
  return builder.build();
}

}  // namespace

void run_application(const streams::Topology& work, const Properties& properties, const std::stop_token& stop) {
  auto application = streams::Application::open(work, streams::Config::from_properties(properties).value()).value();
  const Result<void> done = application.run(stop);
  if (const auto error = application.error()) throw Exception(*error);
  journal_if_failed(done);
}

void tally(const Properties& properties, const std::stop_token& stop) {
  const auto config = streams::Config::from_properties(properties).value();
  run_application(topology(config.application_id + "-tallies"), properties, stop);
}

}  // namespace weir::chaos
