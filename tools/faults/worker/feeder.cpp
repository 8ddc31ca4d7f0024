#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <thread>

#include <fmt/format.h>

#include <weir/producer.hpp>

#include "tools/faults/worker/worker.hpp"

namespace weir::chaos {
namespace {

constexpr auto round_interval = std::chrono::milliseconds(500);
constexpr std::int64_t stream_keys = 8;
constexpr int records_per_stream = 4;

// As in models.py.
constexpr Timestamp closing_time = 1'000'000'000;
constexpr Timestamp final_time = 2'000'000'000;

/// Writes the input of the operators in rounds. Each round has its own span of event time, and is acknowledged in all
/// partitions before the next begins. So however long a fault lasts, no record is a whole span behind an earlier one.
class Feeder {
 public:
  explicit Feeder(const Properties& properties)
      : producer_(Producer::open(ProducerConfig::from_properties(properties).value()).value()) {}

  void write_round(Timestamp start) {
    for (const char* topic : {"lefts", "rights"}) {
      for (int i = 0; i < records_per_stream; ++i) {
        send(topic, fmt::format("k{}", below(stream_keys)), amount(), start + time_in_round());
      }
    }
    // The tables' keys move on, so that a row that a fault has left wrong is not mended by a later update.
    const std::int64_t round = start / round_span;
    const auto recent = [&] { return round / 2 + below(4); };
    for (int i = 0; i < 2; ++i) send("rows", std::to_string(recent()), unless_deleted(recent()), start);
    send("targets", std::to_string(recent()), unless_deleted(amount()), start);
    settle();
  }

  /// Reaches every key and every group, and so every task.
  void write_closing_round(Timestamp time) {
    static_assert(stream_keys >= groups);
    for (std::int64_t key = 0; key < stream_keys; ++key) {
      // Too early to match, so that the joins have to release these too.
      send("rights", fmt::format("k{}", key), key + 1, time);
      send("lefts", fmt::format("k{}", key), key + 1, time + round_span - 1);
    }
    settle();
  }

  void close() { journal_if_failed(producer_.close()); }

 private:
  std::int64_t below(std::int64_t limit) { return std::uniform_int_distribution<std::int64_t>(0, limit - 1)(dice_); }
  /// A sum of these tells which records went into it.
  std::int64_t amount() { return 1 + below(1'000'000'000); }
  std::optional<std::int64_t> unless_deleted(std::int64_t value) {
    return below(5) == 0 ? std::nullopt : std::optional(value);
  }
  /// On the edges of windows, or next to them.
  Timestamp time_in_round() {
    return std::clamp<Timestamp>(below(5) * round_span / 4 + below(3) - 1, 0, round_span - 1);
  }

  void send(const char* topic, const std::string& key, std::optional<std::int64_t> value, Timestamp time) {
    const std::string text = std::to_string(value.value_or(0));
    const NullableBytes bytes = value ? NullableBytes(text) : NullableBytes();
    producer_.send({.topic = topic, .key = key, .value = bytes, .timestamp = time}).value();
  }

  void settle() {
    producer_.flush().value();
    journal("fed\n");
  }

  Producer producer_;
  std::mt19937_64 dice_{std::random_device()()};
};

}  // namespace

void feed(const Properties& properties, const std::stop_token& stop) {
  Feeder feeder(properties);
  for (Timestamp start = 0; !stop.stop_requested(); start += round_span) {
    feeder.write_round(start);
    std::this_thread::sleep_for(round_interval);
  }
  // The first closes all windows. The second closes those of the first, whose results show that nothing is pending.
  feeder.write_closing_round(closing_time);
  feeder.write_closing_round(final_time);
  feeder.close();
}

}  // namespace weir::chaos
