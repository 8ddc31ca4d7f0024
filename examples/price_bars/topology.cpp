#include "examples/price_bars/topology.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <utility>

#include <weir/streams.hpp>
#include <weir/streams/json.hpp>

namespace price_bars {
namespace {

namespace ws = weir::streams;
using namespace std::chrono_literals;
using weir::Timestamp;

struct Trade {
  /// When it took place, in milliseconds since 1970.
  Timestamp time = 0;
  double price = 0;
  std::int32_t size = 0;
};
WEIR_JSON_SERDE(Trade, time, price, size);

struct Bar {
  Timestamp start = 0;
  double open = 0;
  double high = 0;
  double low = 0;
  double close = 0;
  std::int64_t volume = 0;
  std::int64_t trades = 0;
  /// Trades may arrive out of order, so these say which ones gave `open` and `close`.
  Timestamp open_time = 0;
  Timestamp close_time = 0;
};
WEIR_JSON_SERDE(Bar, start, open, high, low, close, volume, trades, open_time, close_time);

Timestamp time_of(const std::string& /*symbol*/, const Trade& trade, const weir::RecordView& /*raw*/,
                  Timestamp /*partition_time*/) {
  return trade.time;
}

void add_trade(const std::string& /*symbol*/, const Trade& trade, Bar& bar) {
  const bool is_first = bar.trades == 0;
  if (is_first || trade.time < bar.open_time) {
    bar.open = trade.price;
    bar.open_time = trade.time;
  }
  if (trade.time >= bar.close_time) {
    bar.close = trade.price;
    bar.close_time = trade.time;
  }
  bar.high = is_first ? trade.price : std::max(bar.high, trade.price);
  bar.low = is_first ? trade.price : std::min(bar.low, trade.price);
  bar.volume += trade.size;
  ++bar.trades;
}

/// Moves the window from the key into the value, so that a reader needs no windowed serde.
std::pair<std::string, std::optional<Bar>> by_symbol(const ws::Windowed<std::string>& key, std::optional<Bar> bar) {
  if (bar) bar->start = key.window.start;
  return {key.key, bar};
}

}  // namespace

ws::Topology make_topology(const std::string& trades_topic, const std::string& bars_topic) {
  ws::Builder builder;
  builder.stream<std::string, Trade>(trades_topic, {.timestamp_extractor = time_of})
      .group_by_key()
      .windowed_by(ws::TimeWindows{.size = 1min, .grace = 5s})
      .emit_on_window_close({.idle_timeout = 10s})
      .aggregate(Bar{}, add_trade, {.name = "bars"})
      .to_stream()
      .map(by_symbol)
      .to(bars_topic);
  return builder.build();
}

}  // namespace price_bars
