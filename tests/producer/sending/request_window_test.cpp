#include "producer/src/sending/request_window.hpp"

#include <algorithm>
#include <chrono>
#include <deque>

#include "tests/support/catch.hpp"

namespace weir::producer {
namespace {

using namespace std::chrono_literals;

/// The mean number of requests in flight from a sender that always has one, to a broker that takes them in turn.
double depth_with(client::Duration round_trip, client::Duration service, std::size_t bytes) {
  struct Flight {
    client::Time sent_at;
    client::Time answered_at;
  };
  RequestWindow window(5);
  std::deque<Flight> flights;
  client::Time now;
  client::Time broker_is_free;
  constexpr int answers = 200;
  double sum = 0;
  for (int answer = 0; answer < answers; ++answer) {
    while (window.has_room()) {
      // The first request finds the broker at ease.
      const client::Duration work = answer == 0 && flights.empty() ? service / 4 : service;
      broker_is_free = std::max(broker_is_free, now + round_trip / 2) + work;
      flights.push_back({now, broker_is_free + round_trip / 2});
      window.on_sent(bytes);
    }
    sum += static_cast<double>(flights.size());
    now = flights.front().answered_at;
    window.on_answer(flights.front().sent_at, now);
    flights.pop_front();
  }
  return sum / answers;
}

TEST_CASE("small requests do not queue at a busy broker that is near") { CHECK(depth_with(50us, 1ms, 500) < 2.1); }

TEST_CASE("a far broker and large requests keep all the requests that may be in flight") {
  CHECK(depth_with(30ms, 1ms, 500) == 5);
  CHECK(depth_with(50us, 1ms, 100'000) == 5);
}

}  // namespace
}  // namespace weir::producer
