#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/streams/simulation.hpp>
#include <weir/streams/streams_config.hpp>
#include <weir/streams/test_topics.hpp>
#include <weir/streams/topology.hpp>

namespace weir::streams {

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

/// Runs a topology's real tasks on the calling thread, over topics in memory. A call returns once everything that
/// follows from it has been processed. One thread at a time may use a driver and its topics.
///
/// Every failure is thrown as `Exception`, which any test framework reports. After a task has failed, the output can
/// still be read, but nothing more is processed before `crash_and_restart()`.
class TestDriver : public detail::TestTopics {
 public:
  explicit TestDriver(const Topology& topology, TestDriverOptions options = {});
  TestDriver(const TestDriver&) = delete;
  TestDriver& operator=(const TestDriver&) = delete;
  /// Closes the processors without a commit.
  ~TestDriver() override;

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
  class Impl;

  template <class Store>
  Store& typed_store(std::string_view name, std::int32_t partition) {
    auto* typed = dynamic_cast<Store*>(&find_store(name, partition));
    if (typed == nullptr) throw_wrong_store_type(name);
    return *typed;
  }

  void pipe(const std::string& topic, const TestRecord<NullableBytes, NullableBytes>& record) override;
  const weir::Record* peek(const std::string& topic) const override;
  const weir::Record& take(const std::string& topic) override;
  detail::TypedStore& find_store(std::string_view name, std::int32_t partition);
  [[noreturn]] static void throw_wrong_store_type(std::string_view name);

  std::unique_ptr<Impl> impl_;
};

}  // namespace weir::streams
