#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "streams/src/ports/clients.hpp"

namespace weir::streams {

/// The topics and committed offsets behind a TestDriver. It never drops a record.
class MemoryCluster {
 public:
  /// It stays where it is, since the view points into the rest.
  struct Stored {
    weir::Record record{};
    std::string header_bytes{};
    RecordView view{};
  };

  /// A topic that `counts` lacks has `default_count` partitions.
  MemoryCluster(std::map<std::string, std::int32_t> counts, std::int32_t default_count, const ProducerConfig& producer);

  std::int32_t partition_count(std::string_view topic) const;
  const std::map<std::string, std::int32_t>& partition_counts() const { return counts_; }
  void set_partition_count(const std::string& topic, std::int32_t count) { counts_[topic] = count; }

  /// Copies the record and chooses its partition as a producer does, except that records without a key take turns.
  Result<weir::Record> route(const ProducerRecord& record);
  /// Gives a routed record its offset.
  const Stored& append(weir::Record record);
  /// Appends a record of the topology's own.
  void write(weir::Record record);

  std::int64_t end_offset(const TopicPartition& partition) const;
  /// Requires an offset below the end.
  const Stored& at(const TopicPartition& partition, std::int64_t offset) const { return logs_.at(partition)[offset]; }
  /// The records from `from` up to but without `to`, as a poll returns them.
  Fetched fetch(const TopicPartition& partition, std::int64_t from, std::int64_t to) const;

  /// Everything that was appended, in order.
  const std::vector<const Stored*>& history() const { return history_; }
  /// What the topology wrote, in order: all of it, and by topic.
  const std::vector<weir::Record>& written() const { return written_; }
  std::span<const Stored* const> written_to(const std::string& topic) const;

  /// How many of the partition's records the topology may have so far.
  std::int64_t released_end(const TopicPartition& partition) const;

  void commit(const Offsets& offsets);
  const Offsets& committed() const { return committed_; }
  /// It rises whenever a record or a commit is added.
  std::size_t version() const { return history_.size() + commits_; }

  /// The partitions that the test has paused, with their released ends.
  PartitionOffsets paused;
  Timestamp wall_clock_time = 0;

 private:
  Result<std::int32_t> choose_partition(const ProducerRecord& record);

  std::map<std::string, std::int32_t> counts_;
  std::int32_t default_count_;
  Offsets committed_;
  std::size_t commits_ = 0;
  const ProducerConfig& producer_;
  std::map<std::string, std::uint32_t> turns_;

  std::map<TopicPartition, std::deque<Stored>> logs_;
  std::vector<const Stored*> history_;
  std::vector<weir::Record> written_;
  std::map<std::string, std::vector<const Stored*>> written_by_topic_;
};

}  // namespace weir::streams
