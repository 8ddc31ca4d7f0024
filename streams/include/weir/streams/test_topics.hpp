#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <weir/serde.hpp>
#include <weir/streams/topology.hpp>

namespace weir::streams {

/// A record that a test gives or gets. It owns its data.
template <class K, class V>
struct TestRecord {
  K key{};
  V value{};
  /// Empty takes the wall clock.
  std::optional<Timestamp> timestamp{};
  std::vector<Header> headers{};
  /// Empty takes the partition that a producer would.
  std::optional<std::int32_t> partition{};

  friend bool operator==(const TestRecord&, const TestRecord&) = default;
};

template <class K, class V>
class TestInputTopic;
template <class K, class V>
class TestOutputTopic;

}  // namespace weir::streams

namespace weir::detail {

/// The typed topics of a TestDriver or a Simulation.
class TestTopics {
 public:
  virtual ~TestTopics() = default;

  /// A topic that the topology reads. The result must not outlive this.
  template <class K, class V>
  streams::TestInputTopic<K, V> input(std::string topic, streams::AnySerde<K> key_serde = {},
                                      streams::AnySerde<V> value_serde = {}) {
    return {*this, std::move(topic), std::move(key_serde), std::move(value_serde)};
  }

  /// A topic that the topology writes, internal ones too; reading any other throws. The result must not outlive this.
  template <class K, class V>
  streams::TestOutputTopic<K, V> output(std::string topic, streams::AnySerde<K> key_serde = {},
                                        streams::AnySerde<V> value_serde = {}) {
    return {*this, std::move(topic), std::move(key_serde), std::move(value_serde)};
  }

 private:
  template <class, class>
  friend class streams::TestInputTopic;
  template <class, class>
  friend class streams::TestOutputTopic;

  virtual void pipe(const std::string& topic, const streams::TestRecord<NullableBytes, NullableBytes>& record) = 0;
  /// The topic's first unread record, or null.
  virtual const weir::Record* peek(const std::string& topic) const = 0;
  /// Its bytes live as long as this does.
  virtual const weir::Record& take(const std::string& topic) = 0;
};

}  // namespace weir::detail

namespace weir::streams {

/// Feeds a TestDriver or a Simulation. For raw bytes, use `std::optional<std::string>` as both types.
template <class K, class V>
class TestInputTopic {
 public:
  /// Appends a record to the topic. A TestDriver processes it at once, and a Simulation in its next run. Defaults are
  /// as in `TestRecord`.
  void pipe(const K& key, const V& value, std::optional<Timestamp> timestamp = {}) { pipe({key, value, timestamp}); }

  void pipe(const TestRecord<K, V>& record) {
    std::vector<HeaderView> given;
    given.reserve(record.headers.size());
    for (const Header& header : record.headers) given.push_back({header.key, header.value});
    const ProducerRecord bytes = writer_.write(topic_, record.key, record.value, given).value();
    TestRecord<NullableBytes, NullableBytes> raw{bytes.key, bytes.value, record.timestamp, {}, record.partition};
    for (const HeaderView& header : bytes.headers) {
      raw.headers.push_back({std::string(header.key), std::optional<std::string>(header.value)});
    }
    topics_->pipe(topic_, raw);
  }

 private:
  friend detail::TestTopics;
  TestInputTopic(detail::TestTopics& topics, std::string topic, AnySerde<K> key_serde, AnySerde<V> value_serde)
      : topics_(&topics), topic_(std::move(topic)), writer_(std::move(key_serde), std::move(value_serde)) {}

  detail::TestTopics* topics_;
  std::string topic_;
  RecordWriter<K, V> writer_;
};

/// Reads what a topology has written to all partitions of a topic. Each record is read once, however
/// many of these there are for the topic. For raw bytes, use `std::optional<std::string>` as both types.
template <class K, class V>
class TestOutputTopic {
 public:
  bool empty() const { return topics_->peek(topic_) == nullptr; }

  /// Throws if there is no unread record.
  TestRecord<K, V> read() {
    const weir::Record& raw = topics_->take(topic_);
    TestRecord<K, V> record{.timestamp = raw.timestamp, .headers = raw.headers, .partition = raw.partition};
    reader_.read(raw, record.key, record.value).value();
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
  friend detail::TestTopics;
  TestOutputTopic(detail::TestTopics& topics, std::string topic, AnySerde<K> key_serde, AnySerde<V> value_serde)
      : topics_(&topics), topic_(std::move(topic)), reader_(std::move(key_serde), std::move(value_serde)) {}

  detail::TestTopics* topics_;
  std::string topic_;
  RecordReader<K, V> reader_;
};

}  // namespace weir::streams
