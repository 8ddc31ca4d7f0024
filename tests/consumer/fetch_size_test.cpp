#include <algorithm>
#include <chrono>
#include <set>

#include "tests/consumer/fetching.hpp"

namespace weir::consumer::fetch_size_test {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t mebibyte = 1 << 20;

/// Reads an endless backlog at a gigabyte a second, and returns the largest request.
std::int64_t largest_request(client::Duration latency, bool application_waits) {
  FetchSizer sizer;
  sizer.set_least(2 * mebibyte);
  std::int64_t largest = 0;
  for (int request = 0; request < 50; ++request) {
    const std::int64_t bytes = std::min(sizer.next_request_size(), 50 * mebibyte);
    const auto connecting = request == 0 ? 300ms : 0ms;
    sizer.note({bytes, bytes, connecting + latency + std::chrono::nanoseconds(bytes), application_waits});
    largest = std::max(largest, bytes);
  }
  return largest;
}

TEST_CASE("requests grow with a link's latency, and only for an application that waits") {
  CHECK(largest_request(300us, true) == 2 * mebibyte);
  CHECK(largest_request(2ms, true) == 8 * mebibyte);
  CHECK(largest_request(80ms, true) == 50 * mebibyte);
  CHECK(largest_request(80ms, false) == 2 * mebibyte);
}

/// A broker on which every partition but the last has an endless backlog.
struct Backlog : test::Fetching {
  /// Fills the answer from the first partitions, each with a batch of this size. Returns the request.
  Fetch fill(std::size_t batch_bytes, client::Millis latency = {}) {
    Fetch fetch = next_fetch();
    std::vector<test::FetchAnswer> answers;
    std::vector<std::string> batches;
    batches.reserve(fetch->topics.at(0).partitions.size());
    std::int64_t room = fetch->max_bytes;
    for (const auto& entry : fetch->topics.at(0).partitions) {
      const bool is_last = entry.partition + 1 == std::ssize(subscriptions.partitions());
      const std::int64_t end = is_last ? 0 : 1'000'000;
      answers.push_back({.partition_index = entry.partition, .high_watermark = end, .last_stable_offset = end});
      if (is_last || room <= 0) continue;
      answers.back().records = batches.emplace_back(test::records_at(entry.fetch_offset, 1, batch_bytes));
      room -= std::ssize(batches.back());
      served.insert(entry.partition);
    }
    now += latency;
    answer(fetch, std::move(answers));
    return fetch;
  }

  std::set<std::int32_t> served;
};

TEST_CASE_METHOD(Backlog, "a slow application has two small answers waiting, however many partitions it reads") {
  const std::size_t batch_bytes = GENERATE(mebibyte / 2, 5 * mebibyte);
  assign(std::vector<client::NodeId>(100, 1));
  CHECK(fill(batch_bytes)->max_bytes == 2 * mebibyte);
  fill(batch_bytes);
  CHECK(!fetches());
  CHECK(!poll().empty());
  CHECK(fetches());
}

TEST_CASE_METHOD(Backlog, "a distant broker is asked for more at a time") {
  assign(std::vector<client::NodeId>(9, 1));
  std::int64_t largest = 0;
  for (int request = 0; request < 5; ++request) {
    largest = std::max<std::int64_t>(largest, fill(mebibyte, 20ms)->max_bytes);
    poll();
  }
  CHECK(largest == 8 * mebibyte);
}

TEST_CASE_METHOD(Backlog, "backlogs take turns in the requests, and a partition that has caught up is in each") {
  assign(std::vector<client::NodeId>(41, 1));
  fill(mebibyte / 2);
  for (int request = 1; request < 10; ++request) {
    poll();
    const test::FetchedOffsets asked = offsets_of(fill(mebibyte / 2));
    CHECK(asked.size() <= 17);
    CHECK(asked.contains(40));
  }
  CHECK(served.size() == 40);
}

TEST_CASE_METHOD(test::Fetching, "a partition that is paused and resumed keeps the order of its answers") {
  config.max_poll_records = 2;
  assign({1, 1});
  serve({{0, test::records_at(0, 3)}, {1, test::records_at(0, 1)}});
  CHECK(poll() == std::vector<std::int64_t>{0, 1});
  Fetch under_way = next_fetch();
  subscriptions.set_paused(partition(0), true);
  synchronize();
  CHECK(poll() == std::vector<std::int64_t>{0});
  const std::string later = test::records_at(3, 1);
  answer(under_way, {{.partition_index = 0, .records = later}});
  if (GENERATE(true, false)) CHECK(poll().empty());
  subscriptions.set_paused(partition(0), false);
  if (GENERATE(true, false)) synchronize();
  CHECK(poll() == std::vector<std::int64_t>{2, 3});
}

}  // namespace
}  // namespace weir::consumer::fetch_size_test
