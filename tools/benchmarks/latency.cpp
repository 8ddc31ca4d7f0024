#include "tools/benchmarks/latency.hpp"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

#include "tools/benchmarks/payload.hpp"

namespace weir::bench {
namespace {

/// Where a value carries its time: the checksum leaves out the middle.
constexpr std::size_t time_offset = 8;

std::int64_t microseconds_now() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

Tally send_all(const Job& job, const Arrival& send) {
  PayloadFile payloads(job);
  const std::int64_t start = microseconds_now();
  std::string stamped;
  Tally tally;
  while (tally.records < job.records) {
    const auto [key, value] = payloads.next();
    stamped = value;
    const std::int64_t due = start + static_cast<std::int64_t>(tally.records * 1'000'000 / job.rate);
    std::this_thread::sleep_until(std::chrono::steady_clock::time_point(std::chrono::microseconds(due)));
    std::memcpy(&stamped[time_offset], &due, sizeof due);
    send(key, stamped);
    tally.add(key, stamped);
  }
  return tally;
}

// Some clients take longer to connect than the part of a run that is left out.
void await_first_arrival(const Arrival& send, const std::function<void(const Arrival&)>& poll) {
  send("first", "first");
  for (bool has_arrived = false; !has_arrived;) poll([&](std::string_view, std::string_view) { has_arrived = true; });
}

}  // namespace

void measure_latency(const Job& job, const Arrival& send, const std::function<void(const Arrival&)>& poll) {
  await_first_arrival(send, poll);
  const Stopwatch stopwatch;
  std::vector<std::int64_t> delays;
  delays.reserve(job.records);
  Tally tally;
  const Arrival arrived = [&](std::string_view key, std::string_view value) {
    std::int64_t sent = 0;
    std::memcpy(&sent, &value[time_offset], sizeof sent);
    if (tally.records >= job.records / 5) delays.push_back(microseconds_now() - sent);
    tally.add(key, value);
  };
  const auto sending = std::async(std::launch::async, [&] { return send_all(job, send); }).share();
  while (tally.records < job.records) {
    poll(arrived);
    // Throws if sending has failed.
    if (sending.wait_for(std::chrono::seconds(0)) == std::future_status::ready) sending.get();
  }
  if (tally != sending.get()) throw std::runtime_error("the records that arrived are not those that were sent");
  std::ranges::sort(delays);
  const auto percentile = [&](std::size_t rank) { return std::to_string(delays[delays.size() * rank / 100]); };
  stopwatch.stop(tally, R"(, "p50_us": )" + percentile(50) + R"(, "p99_us": )" + percentile(99));
}

}  // namespace weir::bench
