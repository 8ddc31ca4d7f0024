#include <algorithm>
#include <chrono>
#include <map>
#include <random>
#include <sstream>

#include <fmt/format.h>

#include "tests/conformance/transactions/transacting.hpp"
#include "tests/support/process.hpp"

namespace weir::test {
namespace {

using namespace std::chrono_literals;

struct Entry {
  std::string key;
  std::string value;
};

/// By offset.
using Log = std::map<std::int64_t, Entry>;

/// Several producers that write to one partition in a seeded order, and what they have committed.
class History {
 public:
  History(const ClientConfig& cluster, TopicPartition partition)
      : partition_(std::move(partition)), plain_(Producer::open({.client = cluster}).value()) {
    for (const Compression codec : {Compression::none, Compression::lz4, Compression::zstd}) {
      writers_.push_back({initialized({.client = cluster,
                                       .compression_type = codec,
                                       .transactional_id = unique_name("tx"),
                                       .transaction_timeout = 10min})});
    }
  }

  /// Writes, commits and aborts at random, and may leave transactions open.
  void interleave(int steps) {
    for (int step = 0; step < steps; ++step) {
      const std::size_t writer = random_() % writers_.size();
      const auto action = random_() % 8;
      if (action == 0) {
        write_plain();
      } else if (action < 5 || writers_[writer].pending.empty()) {
        write(writer);
      } else {
        end(writer, action == 5 || (action == 6 && step % 2 == 0));
      }
    }
  }

  /// Each returns the first offset that it wrote.
  std::int64_t write_plain(std::optional<Timestamp> timestamp = {}) { return write(plain_, committed, timestamp); }
  std::int64_t write(std::size_t index) {
    Writer& writer = writers_[index];
    if (writer.pending.empty()) writer.producer.begin_transaction().value();
    return write(writer.producer, writer.pending, {});
  }

  void end(std::size_t index, bool commits) {
    Writer& writer = writers_[index];
    if (writer.pending.empty()) return;
    (commits ? writer.producer.commit_transaction() : writer.producer.abort_transaction()).value();
    (commits ? committed : aborted).merge(writer.pending);
  }

  Log committed;
  Log aborted;

 private:
  struct Writer {
    Producer producer;
    Log pending{};
  };

  std::int64_t write(Producer& producer, Log& log, std::optional<Timestamp> timestamp) {
    const std::size_t count = 1 + random_() % 3;
    std::vector<std::int64_t> offsets;
    for (std::size_t i = 0; i < count; ++i) {
      const Entry entry{fmt::format("k{}", random_() % 20), fmt::format("v{}", ++values_)};
      const auto note = [&, entry](const Delivery& delivery) {
        if (!delivery.error) log[offsets.emplace_back(delivery.offset)] = entry;
      };
      producer.send({.topic = partition_.topic, .key = entry.key, .value = entry.value, .timestamp = timestamp}, note)
          .value();
    }
    producer.flush().value();
    REQUIRE(offsets.size() == count);
    return offsets.front();
  }

  TopicPartition partition_;
  Producer plain_;
  std::vector<Writer> writers_;
  std::mt19937 random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the history is meant to repeat.
  int values_ = 0;
};

/// Removes the records below `end` whose key comes again below `end`.
void compact(Log& log, std::int64_t end) {
  std::map<std::string, std::int64_t> latest;
  for (const auto& [offset, entry] : log) {
    if (offset < end) latest[entry.key] = offset;
  }
  std::erase_if(log, [&](const auto& item) { return item.first < end && latest[item.second.key] != item.first; });
}

/// The lines of ReadCommitted.java: for each start offset, the records and then the position.
Strings read_from_every_offset(const ConsumerConfig& config, const TopicPartition& partition) {
  Consumer consumer = Consumer::open(config).value();
  consumer.assign({partition}).value();
  const std::int64_t end = consumer.end_offsets({partition})->at(partition);
  Strings lines;
  for (std::int64_t start = 0; start <= end; ++start) {
    consumer.seek(partition, start).value();
    std::string& line = lines.emplace_back(fmt::format("from {}:", start));
    for (const Record& record : read_to(consumer, partition, end)) {
      line += fmt::format(" {}={}={}", record.offset, record.key.value(), record.value.value());
    }
    line += fmt::format(" to {}", consumer.position(partition).value());
  }
  return lines;
}

void await_compaction(const TopicPartition& partition, const Log& survivors, std::int64_t end) {
  Consumer consumer = Consumer::open({.client = client_config(), .fetch_max_wait = 200ms}).value();
  consumer.assign({partition}).value();
  repeat_until("the first segment was compacted", [&] {
    consumer.seek(partition, 0).value();
    return std::ranges::all_of(read_to(consumer, partition, end), [&](const Record& record) {
      return record.offset >= end || survivors.contains(record.offset);
    });
  });
}

TEST_CASE("read_committed gives what Java gives on a compacted topic, from every offset", "[real]") {
  const TopicPartition partition{
      create_topic(1, {{"cleanup.policy", "compact"}, {"segment.ms", "1200000"}, {"min.cleanable.dirty.ratio", "0"}}),
      0};
  History history(client_config(), partition);
  history.interleave(60);

  // A timestamp past segment.ms starts the second and last segment, which is never compacted. One transaction that
  // commits and one that aborts span the two.
  history.write(0);
  history.write(1);
  const auto later = std::chrono::system_clock::now().time_since_epoch() + 40min;
  const std::int64_t second_segment = history.write_plain(later / 1ms);
  history.end(0, true);
  history.end(1, false);
  history.interleave(40);

  // Behind the one that stays open, nothing shows, committed or not.
  history.end(0, false);
  history.end(2, true);
  history.write(1);
  const std::int64_t stable_end = history.write(2);
  history.write_plain();
  history.end(1, false);
  history.write(0);
  history.end(0, true);

  const std::size_t before = history.committed.size();
  compact(history.committed, second_segment);
  REQUIRE(history.committed.size() + 10 < before);
  REQUIRE(history.aborted.begin()->first < second_segment);
  REQUIRE(std::distance(history.aborted.lower_bound(second_segment), history.aborted.lower_bound(stable_end)) > 5);
  await_compaction(partition, history.committed, second_segment);
  ConsumerConfig config = committed_reader(client_config());
  Consumer watcher = Consumer::open(config).value();
  repeat_until("the markers were written",
               [&] { return watcher.end_offsets({partition})->at(partition) == stable_end; });

  Strings from_java;
  std::istringstream output(output_of(java("ReadCommitted", {bootstrap(), partition.topic}), 10min));
  for (std::string line; std::getline(output, line);) from_java.push_back(line);
  REQUIRE(std::ssize(from_java) == stable_end + 1);
  std::string expected = "from 0:";
  for (const auto& [offset, entry] : history.committed) {
    if (offset < stable_end) expected += fmt::format(" {}={}={}", offset, entry.key, entry.value);
  }
  CHECK(from_java.front() == fmt::format("{} to {}", expected, stable_end));

  // The small limit puts the ends of fetches inside transactions.
  for (const std::int32_t fetch_bytes : {1 << 20, 700}) {
    config.max_partition_fetch_bytes = fetch_bytes;
    const Strings from_weir = read_from_every_offset(config, partition);
    REQUIRE(from_weir.size() == from_java.size());
    for (std::size_t start = 0; start < from_java.size(); ++start) REQUIRE(from_weir[start] == from_java[start]);
  }
}

TEST_CASE("under read_committed the end and the lag stop at the first open transaction") {
  const TopicPartition partition{create_topic(1), 0};
  Producer plain = Producer::open({.client = client_config()}).value();
  Producer open = initialized({.client = client_config(), .transactional_id = unique_name("tx")});
  open.begin_transaction().value();
  for (Producer* producer : {&plain, &plain, &plain, &open, &plain}) {
    producer->send({.topic = partition.topic, .value = "v"}).value();
    producer->flush().value();
  }

  ConsumerConfig config = committed_reader(client_config());
  config.max_poll_records = 1;
  Consumer consumer = Consumer::open(config).value();
  CHECK(consumer.end_offsets({partition})->at(partition) == 3);
  config.isolation_level = IsolationLevel::read_uncommitted;
  CHECK(Consumer::open(config)->end_offsets({partition})->at(partition) == 5);
  consumer.assign({partition}).value();
  read_to(consumer, partition, 1);
  CHECK(consumer.current_lag(partition) == 2);
  read_to(consumer, partition, 3);
  CHECK(consumer.poll(200ms)->empty());
  CHECK(consumer.current_lag(partition) == 0);

  // The last offset is the marker's, which the position passes though no record is there.
  open.abort_transaction().value();
  const std::vector<Record> rest = read_to(consumer, partition, 6);
  REQUIRE(rest.size() == 1);
  CHECK(rest[0].offset == 4);
  CHECK(consumer.current_lag(partition) == 0);
  CHECK(consumer.end_offsets({partition})->at(partition) == 6);
}

}  // namespace
}  // namespace weir::test
