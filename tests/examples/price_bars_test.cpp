#include <chrono>

#include <fmt/core.h>

#include <weir/streams/testing.hpp>

#include "examples/price_bars/topology.hpp"
#include "tests/support/catch.hpp"

namespace price_bars {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using weir::test::mentions;

struct Market {
  void trade(const std::string& symbol, weir::Timestamp time, double price, int size = 1) {
    trades.pipe(symbol, fmt::format(R"({{"time":{},"price":{},"size":{}}})", time, price, size));
  }

  ws::TestDriver driver{make_topology("trades", "bars"), {.config = {.application_id = "test", .emit_interval = 0ms}}};
  ws::TestInputTopic<std::string, std::string> trades = driver.input<std::string, std::string>("trades");
  ws::TestOutputTopic<std::string, std::string> bars = driver.output<std::string, std::string>("bars");
};

TEST_CASE_METHOD(Market, "A bar comes out once, after its grace, with its trades in the order of their times") {
  trade("ACME", 70'000, 12, 10);
  trade("ACME", 119'999, 11, 20);
  driver.restart();
  trade("ACME", 124'999, 50);
  trade("ACME", 60'000, 10.5, 30);
  trade("ACME", 90'000, 9.25, 40);
  CHECK(bars.empty());

  trade("BOLT", 125'000, 1);
  const auto bar = bars.read();
  CHECK(bar.key == "ACME");
  CHECK(bar.value == R"({"start":60000,"open":10.5,"high":12.0,"low":9.25,"close":11.0,"volume":100,"trades":4,)"
                     R"("open_time":60000,"close_time":119999})");
  trade("ACME", 100'000, 99);
  CHECK(bars.empty());

  trade("BOLT", 185'000, 2);
  const auto next = bars.read_pairs();
  REQUIRE(next.size() == 2);
  for (const auto& [symbol, json] : next) CHECK_THAT(json, mentions(R"("start":120000)") && mentions(R"("trades":1,)"));
}

TEST_CASE_METHOD(Market, "The last bar comes out although no trade follows") {
  trade("ACME", 60'000, 10);
  for (int second = 0; second < 70; ++second) driver.advance_wall_clock(1s);
  CHECK(bars.empty());
  for (int second = 0; second < 10; ++second) driver.advance_wall_clock(1s);
  CHECK_THAT(bars.read().value, mentions(R"("start":60000)"));
  CHECK(bars.empty());
}

TEST_CASE_METHOD(Market, "A trade without a price is named") {
  CHECK_THROWS_WITH(trades.pipe("ACME", R"({"time":1,"size":1})"), mentions("$.price is missing"));
}

}  // namespace
}  // namespace price_bars
