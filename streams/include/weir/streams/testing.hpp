#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <weir/streams/streams_config.hpp>
#include <weir/streams/topology.hpp>

namespace weir::streams {

/// A record that a test gives or gets. It owns its data.
template <class K, class V>
struct TestRecord {
  K key{};
  V value{};
  /// Empty takes the driver's wall clock.
  std::optional<Timestamp> timestamp{};
  std::vector<Header> headers{};
  /// Empty takes the partition that a producer would.
  std::optional<std::int32_t> partition{};

  friend bool operator==(const TestRecord&, const TestRecord&) = default;
};

struct TestDriverOptions {
  /// The brokers, the threads, the state directory and the commit interval are not used. An empty `application_id`
  /// becomes "test".
  Config config{};
  /// Of each topic that `topics` does not name. Internal topics get the counts that they would on a broker.
  std::int32_t partitions = 1;
  /// Partition counts, by topic. A source with a pattern reads those of these topics that it matches.
  std::map<std::string, std::int32_t> topics{};
  /// Where the wall clock starts. While this is 0, `max.timestamp.ahead.ms` counts from the real time instead.
  Timestamp wall_clock_time = 0;
  /// Commits after every record and move of the clock, as Java's driver does, so that caches hold nothing back.
  /// Otherwise it commits only when the test or a processor asks, or when the stores are full.
  bool commit_each_record = true;
};

template <class K, class V>
class TestInputTopic;
template <class K, class V>
class TestOutputTopic;

/// Runs a topology's real tasks on the calling thread, over topics in memory. A call returns once everything that
/// follows from it has been processed. One thread at a time may use a driver and its topics.
///
/// Every failure is thrown as `Exception`, which any test framework reports. After a task has failed, the output can
/// still be read, but nothing more is processed before `crash_and_restart()`.
class TestDriver {
 public:
  explicit TestDriver(const Topology& topology, TestDriverOptions options = {});
  TestDriver(const TestDriver&) = delete;
  TestDriver& operator=(const TestDriver&) = delete;
  /// Closes the processors without a commit.
  ~TestDriver();

  /// A topic that the topology reads. The result must not outlive the driver.
  template <class K, class V>
  TestInputTopic<K, V> input(std::string topic, AnySerde<K> key_serde = {}, AnySerde<V> value_serde = {}) {
    return {*this, std::move(topic), std::move(key_serde), std::move(value_serde)};
  }

  /// A topic that the topology writes, internal ones too; reading any other throws. The result must not outlive the
  /// driver.
  template <class K, class V>
  TestOutputTopic<K, V> output(std::string topic, AnySerde<K> key_serde = {}, AnySerde<V> value_serde = {}) {
    return {*this, std::move(topic), std::move(key_serde), std::move(value_serde)};
  }

  /// Every record that the topology has written to any topic, in order. Reading a topic removes nothing from it.
  /// Its elements may move whenever the driver processes or commits.
  const std::vector<weir::Record>& written() const;

  Timestamp wall_clock_time() const;
  /// Fires the punctuators that become due.
  void advance_wall_clock(std::chrono::milliseconds duration);

  /// Commits, and goes on until what that has flushed out of the caches is processed and committed too.
  void commit();
  /// Commits, closes the tasks and drops their state. New tasks then restore from the changelogs.
  void restart();
  /// The same without the commit, so the input since the last one is processed again. Under exactly-once, what was
  /// written since then is dropped; there, a record can be read only once it is committed.
  void crash_and_restart();

  /// Withholds a topic's new records from the topology, so that they pile up as a backlog that its tasks know about.
  /// Without a partition, these three are for all of them. A repartition topic may be paused too.
  void pause(const std::string& topic, std::optional<std::int32_t> partition = {});
  /// Processes at most `records` of each paused partition's backlog.
  void step(const std::string& topic, std::optional<std::int32_t> partition = {}, std::int64_t records = 1);
  /// Processes the backlog, and ends the pause.
  void resume(const std::string& topic, std::optional<std::int32_t> partition = {});

  /// How many records operators have left out, for being late or having a null where none may be. It counts over all
  /// restarts, like the metric.
  std::uint64_t dropped_records() const;
  /// How many came after one of their windows had closed, whether or not they were dropped.
  std::uint64_t late_records() const;

  /// The store of the task for `partition`, as its processors see it. It is valid until the next restart.
  template <class K, class V>
  KeyValueStore<K, V>& store(std::string_view name, std::int32_t partition = 0) {
    return typed_store<KeyValueStore<K, V>>(name, partition);
  }
  template <class K, class V>
  WindowStore<K, V>& window_store(std::string_view name, std::int32_t partition = 0) {
    return typed_store<WindowStore<K, V>>(name, partition);
  }
  template <class K, class V>
  SessionStore<K, V>& session_store(std::string_view name, std::int32_t partition = 0) {
    return typed_store<SessionStore<K, V>>(name, partition);
  }

 private:
  template <class, class>
  friend class TestInputTopic;
  template <class, class>
  friend class TestOutputTopic;
  class Impl;

  template <class Store>
  Store& typed_store(std::string_view name, std::int32_t partition) {
    auto* typed = dynamic_cast<Store*>(&find_store(name, partition));
    if (typed == nullptr) throw_wrong_store_type(name);
    return *typed;
  }

  void pipe(const std::string& topic, const TestRecord<NullableBytes, NullableBytes>& record);
  /// The topic's first unread record, or null. Its bytes live as long as the driver.
  const weir::Record* peek(const std::string& topic) const;
  const weir::Record& take(const std::string& topic);
  detail::TypedStore& find_store(std::string_view name, std::int32_t partition);
  [[noreturn]] static void throw_wrong_store_type(std::string_view name);
  static void check_read(const Result<void>& read, const char* part, const weir::Record& record);

  std::unique_ptr<Impl> impl_;
};

/// Feeds a TestDriver. For raw bytes, use `std::optional<std::string>` as both types.
template <class K, class V>
class TestInputTopic {
 public:
  /// Appends a record to the topic, and processes all that follows from it. Defaults are as in `TestRecord`.
  void pipe(const K& key, const V& value, std::optional<Timestamp> timestamp = {}) { pipe({key, value, timestamp}); }

  void pipe(const TestRecord<K, V>& record) {
    std::string key;
    std::string value;
    driver_->pipe(topic_, {key_serde_.write(record.key, key), value_serde_.write(record.value, value), record.timestamp,
                           record.headers, record.partition});
  }

 private:
  friend TestDriver;
  TestInputTopic(TestDriver& driver, std::string topic, AnySerde<K> key_serde, AnySerde<V> value_serde)
      : driver_(&driver),
        topic_(std::move(topic)),
        key_serde_(std::move(key_serde)),
        value_serde_(std::move(value_serde)) {}

  TestDriver* driver_;
  std::string topic_;
  AnySerde<K> key_serde_;
  AnySerde<V> value_serde_;
};

/// Reads what a topology has written to all partitions of a topic, in that order. Each record is read once, however
/// many of these there are for the topic. For raw bytes, use `std::optional<std::string>` as both types.
template <class K, class V>
class TestOutputTopic {
 public:
  bool empty() const { return driver_->peek(topic_) == nullptr; }

  /// Throws if there is no unread record.
  TestRecord<K, V> read() {
    const weir::Record& raw = driver_->take(topic_);
    TestRecord<K, V> record{.timestamp = raw.timestamp, .headers = raw.headers, .partition = raw.partition};
    TestDriver::check_read(key_serde_.read(raw.key, record.key), "key", raw);
    TestDriver::check_read(value_serde_.read(raw.value, record.value), "value", raw);
    return record;
  }

  // Each of these reads all that is unread.

  std::vector<TestRecord<K, V>> read_records() {
    std::vector<TestRecord<K, V>> records;
    while (!empty()) records.push_back(read());
    return records;
  }

  std::vector<std::pair<K, V>> read_pairs() {
    std::vector<std::pair<K, V>> pairs;
    for (auto& record : read_records()) pairs.emplace_back(std::move(record.key), std::move(record.value));
    return pairs;
  }

  std::vector<V> read_values() {
    std::vector<V> values;
    while (!empty()) values.push_back(read().value);
    return values;
  }

  /// The last value of each key, without the keys whose last value is null.
  auto read_table() {
    std::map<K, detail::NonNull<V>> table;
    for (const auto& record : read_records()) {
      if (const auto* value = detail::non_null(record.value)) {
        table.insert_or_assign(record.key, *value);
      } else {
        table.erase(record.key);
      }
    }
    return table;
  }

 private:
  friend TestDriver;
  TestOutputTopic(TestDriver& driver, std::string topic, AnySerde<K> key_serde, AnySerde<V> value_serde)
      : driver_(&driver),
        topic_(std::move(topic)),
        key_serde_(std::move(key_serde)),
        value_serde_(std::move(value_serde)) {}

  TestDriver* driver_;
  std::string topic_;
  AnySerde<K> key_serde_;
  AnySerde<V> value_serde_;
};

}  // namespace weir::streams
