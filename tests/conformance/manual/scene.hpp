#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <stop_token>
#include <string>

#include <weir/consumer.hpp>
#include <weir/producer.hpp>

namespace weir::test::manual {

class Scene;

/// Where a loop's results go.
enum class Kind { applies, copies, counts_words };

/// One snippet of the manual.
struct Loop {
  std::string place;
  Kind kind;
  bool commits_itself;
  void (*run)(Scene&);
};

class Ledger {
 public:
  void apply(NullableBytes key, NullableBytes value);
  void close(std::span<const TopicPartition> /*partitions*/) {}
  std::multiset<std::string> values() const;

 private:
  mutable std::mutex mutex_;
  std::multiset<std::string> values_;
};

class Workers {
 public:
  void submit(std::function<void(Records)> work, Records records);
  void wait();

 private:
  std::list<std::future<void>> jobs_;
};

/// One loop on its own thread, with all that it takes for granted, and topics and a group of its own.
class Scene {
 public:
  /// Returns at once. The loop reaches the broker through `way`.
  Scene(Loop loop, ClientConfig way);
  Scene(const Scene&) = delete;
  Scene& operator=(const Scene&) = delete;
  ~Scene();

  const Loop& loop() const { return loop_; }
  const std::string& input() const { return input_; }
  /// The input values that have had their effect, as often as they have. Throws if the loop has ended.
  const std::multiset<std::string>& results();
  /// Stops the loop, and throws what it has thrown.
  void finish();

  // For the loop's thread.
  std::string named(const std::string& name) const { return prefix_ + name; }
  const ClientConfig& client() const { return way_; }
  Consumer& consumer();
  Producer& producer();
  Ledger& ledger() { return ledger_; }
  Workers& workers() { return workers_; }
  const std::atomic<bool>& running() const { return running_; }
  std::stop_token stop() const { return stop_.get_token(); }

 private:
  void ask_to_stop();

  Loop loop_;
  ClientConfig way_;
  std::string prefix_;
  std::string input_;
  /// Of the output topic, if the loop has one.
  std::optional<Consumer> reader_;
  std::multiset<std::string> results_;

  Ledger ledger_;
  Workers workers_;
  std::optional<Consumer> consumer_;
  std::optional<Producer> producer_;
  std::atomic<bool> running_ = true;
  std::stop_source stop_;
  std::future<void> outcome_;
};

}  // namespace weir::test::manual
