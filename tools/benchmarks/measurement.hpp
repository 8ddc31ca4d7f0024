#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace weir::bench {

/// What the harness asks of a program: `PROGRAM ACTION NAME=VALUE...`, with the names of these members.
struct Job {
  std::string bootstrap{};
  /// Unless it is empty, the brokers speak TLS, and this file has their authority's certificate.
  std::string ca{};
  /// The input.
  std::string topic{};
  /// What it holds: `records`, JSON `purchases`, Avro `orders`, or records with a `table` or their `pairs` in the
  /// other topic.
  std::string input{};
  /// Differs for each run. It is the application id, and starts the name of every topic that the run writes.
  std::string run{};
  std::int32_t partitions = 0;
  std::uint64_t records = 0;
  std::size_t value_size = 0;
  std::string codec{};
  /// A file of keys and values, back to back, that producers send over and over.
  std::string payloads{};
  /// How many different keys there are, or 0 if each record has its own.
  std::uint64_t keys = 0;
  bool zipf = false;
  /// Records per second, or 0 for as many as possible.
  std::uint64_t rate = 0;
  std::string topology{};
  bool exactly_once = false;
  /// How many of the input's records each transaction has, or 0 for none.
  std::uint64_t transaction_size = 0;
  std::string state_dir{};
  /// How many records `expect` has counted in the output.
  std::uint64_t results = 0;
  /// Stream threads, where 0 means one too.
  std::int32_t threads = 0;
  std::int32_t standbys = 0;
  /// How many records the store's changelog has for each key at the start.
  std::uint64_t history = 0;
  /// How many of the records come before the measurement begins.
  std::uint64_t lead_in = 0;
  /// Whether the client must come to rest and call `await_harness` before it processes a record.
  bool gated = false;

  std::string other_topic() const { return topic + "-other"; }
  std::string output() const { return run + "-out"; }
};

inline constexpr std::size_t key_size = 16;
/// For the producers that take many records in a call.
inline constexpr std::size_t records_per_call = 256;
inline constexpr std::chrono::seconds idle_time{4};

/// The work that every client does on every record. The sum does not depend on their order.
/// It reads the key and both ends of the value; the batch's CRC, which every client checks, covers the rest.
struct Tally {
  std::uint64_t records = 0;
  std::uint64_t checksum = 0;

  void add(std::string_view key, std::string_view value) {
    if (key.size() != key_size || value.size() < 8) throw std::runtime_error("a record has the wrong size");
    const std::uint64_t of_key = word(key, 0) + 3 * word(key, 8);
    const std::uint64_t of_value = word(value, 0) + 5 * word(value, value.size() - 8) + value.size();
    checksum += (of_key | 1) * of_value + of_key;
    ++records;
  }

  friend bool operator==(const Tally&, const Tally&) = default;

 private:
  static std::uint64_t word(std::string_view bytes, std::size_t offset) {
    std::uint64_t value = 0;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
  }
};

/// Runs from its construction. Stop it after the last record, before closing the client.
class Stopwatch {
 public:
  /// Ends the measurement ahead of `stop`, for a run that still has to find its tally.
  void freeze();

  /// Has `stop` report this in place of the time that has passed.
  void freeze_at(std::chrono::nanoseconds wall);

  /// Prints the result for the harness, as a line of JSON. The CPU time is that of all threads.
  void stop(const Tally& tally, std::string_view more_fields = {}) const;

 private:
  struct Reading {
    std::chrono::nanoseconds cpu;
    std::chrono::steady_clock::time_point wall;
  };
  static Reading read();

  Reading start_ = read();
  std::optional<Reading> end_;
};

/// Holds a loop to a number of turns per second, a millisecond's worth at a time.
class Pace {
 public:
  /// With a rate of 0 it never waits.
  explicit Pace(std::uint64_t rate) : rate_(rate) {}

  void await_turn();

 private:
  std::uint64_t rate_;
  std::uint64_t turns_ = 0;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Returns after a second in which the process has taken less than a tenth of a core.
void await_rest();

/// Prints `ready`, and waits for a line in reply.
void await_harness();

using Actions = std::map<std::string, std::function<void(const Job&)>>;

/// A program's `main`. The action `version` prints `version`; any other is looked up in `actions`.
int run_program(int argc, char** argv, const char* version, const Actions& actions);

}  // namespace weir::bench
