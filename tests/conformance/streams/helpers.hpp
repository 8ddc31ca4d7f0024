#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

#include "tests/support/kafka.hpp"

namespace weir::test {

using Counts = std::map<std::string, std::int64_t>;

/// Throws, naming `what`, if the condition does not come true within two minutes.
void await(const std::string& what, const std::function<bool()>& condition);

/// What a topic holds now, partition by partition. Under `read_committed` that ends at the first open transaction.
std::vector<Record> read_all(const std::string& topic, IsolationLevel level = IsolationLevel::read_committed,
                             const ClientConfig& cluster = client_config());

/// The committed records of all that a topic holds now. It waits for open transactions, and so for the markers that
/// brokers write after a commit has returned.
std::vector<Record> read_settled(const std::string& topic, const ClientConfig& cluster = client_config());

/// Makes lines of random words, and counts those words as it picks them.
class TextWriter {
 public:
  explicit TextWriter(std::string topic);

  /// Returns once the lines are delivered.
  void write(int lines);
  const Counts& counts() const { return counts_; }

 private:
  std::string topic_;
  Producer producer_;
  std::mt19937 random_{1};
  Counts counts_;
};

/// Keeps a `TextWriter` writing until `finish()`, which returns the counts of its words.
class TextLoad {
 public:
  explicit TextLoad(const std::string& topic);

  Counts finish();

 private:
  std::future<Counts> counts_;
  std::jthread thread_;
};

/// Looks at an application's topics and offsets from outside.
class Observer {
 public:
  explicit Observer(const std::string& application_id);

  /// The sum of the committed offsets on a topic.
  std::int64_t committed(const std::string& topic);
  /// Waits until the application has committed the end of each topic, one after the other.
  void await_drained(const std::vector<std::string>& topics);
  /// The last Java Long of each key, by `read_settled`.
  Counts latest_counts(const std::string& topic);

 private:
  std::vector<TopicPartition> partitions_of(const std::string& topic);
  std::int64_t end_of(const std::string& topic);

  Consumer consumer_;
};

/// A loopback port that this object holds and where nothing listens.
class DeadPort {
 public:
  DeadPort();
  DeadPort(const DeadPort&) = delete;
  DeadPort& operator=(const DeadPort&) = delete;
  ~DeadPort();

  const std::string& address() const { return address_; }

 private:
  int socket_;
  std::string address_;
};

}  // namespace weir::test
