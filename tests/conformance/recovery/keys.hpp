#pragma once

#include <cstdint>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

namespace weir::test {

/// Keys are the decimal numbers from 0 up, and index this.
using KeyCounts = std::vector<std::int64_t>;

/// Writes one key after the other, round and round, and counts them.
class KeyWriter {
 public:
  KeyWriter(const ClientConfig& cluster, std::string topic, std::size_t keys);

  /// Returns once the records are delivered.
  void write(std::int64_t records);
  const KeyCounts& counts() const { return counts_; }

 private:
  std::string topic_;
  Producer producer_;
  KeyCounts counts_;
  std::size_t next_key_ = 0;
};

/// Keeps a writer busy with up to a thousand records a second. Nobody else may use the writer until `finish()`.
class Load {
 public:
  explicit Load(KeyWriter& writer);

  /// Throws if a record was not delivered.
  void finish();

 private:
  std::future<void> outcome_;
  std::jthread thread_;
};

/// Follows the counts in an output topic under `read_committed`.
class CountReader {
 public:
  CountReader(const ClientConfig& cluster, const std::string& topic, std::size_t keys);

  /// Takes in what has arrived.
  void read();
  /// Whether it has read all that the topic has, with no transaction left open.
  bool is_at_end();

  const KeyCounts& latest() const { return latest_; }
  /// How many records did not raise their key's count, and how many raised it by more than one.
  std::int64_t repeats() const { return repeats_; }
  std::int64_t jumps() const { return jumps_; }

 private:
  ClientConfig cluster_;
  Consumer consumer_;
  KeyCounts latest_;
  std::int64_t repeats_ = 0;
  std::int64_t jumps_ = 0;
};

}  // namespace weir::test
