#include "streams/src/testing/memory_cluster.hpp"

#include <array>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "producer/src/partitioner.hpp"
#include "protocol/src/records/record_format.hpp"

namespace weir::streams {
namespace {

void append_nullable(std::string& out, NullableBytes bytes) {
  std::array<char, 10> length{};
  out.append(length.data(), protocol::write_signed_varint(length.data(), bytes ? std::ssize(*bytes) : -1));
  out.append(bytes.value_or(""));
}

std::optional<std::string> copy_of(NullableBytes bytes) { return std::optional<std::string>(bytes); }

void fill(MemoryCluster::Stored& stored, const ProducerRecord& from) {
  weir::Record& record = stored.record;
  record.key = copy_of(from.key);
  record.value = copy_of(from.value);
  for (const HeaderView& header : from.headers) {
    record.headers.push_back({std::string(header.key), copy_of(header.value)});
    append_nullable(stored.header_bytes, header.key);
    append_nullable(stored.header_bytes, header.value);
  }
  const char* headers = stored.header_bytes.data();
  stored.view = {.topic = record.topic,
                 .partition = record.partition,
                 .offset = record.offset,
                 .timestamp = record.timestamp,
                 .key = record.key,
                 .value = record.value,
                 .headers = detail::HeadersAccess::view(headers, headers + stored.header_bytes.size(),
                                                        static_cast<std::uint32_t>(from.headers.size())),
                 .timestamp_type = record.timestamp_type};
}

}  // namespace

MemoryCluster::MemoryCluster(std::map<std::string, std::int32_t> counts, std::int32_t default_count,
                             const ProducerConfig& producer)
    : counts_(std::move(counts)), default_count_(default_count), producer_(producer) {}

std::int32_t MemoryCluster::partition_count(std::string_view topic) const {
  const auto found = counts_.find(std::string(topic));
  return found == counts_.end() ? default_count_ : found->second;
}

Result<std::int32_t> MemoryCluster::choose_partition(const ProducerRecord& record) {
  const std::int32_t count = partition_count(record.topic);
  if (record.partition) {
    if (*record.partition >= 0 && *record.partition < count) return *record.partition;
    return Error(ErrorCode::invalid_argument,
                 fmt::format("there is no partition {} in a topic of {}", *record.partition, count))
        .with_topic(std::string(record.topic));
  }
  if (producer_.custom_partitioner) {
    const auto chosen = producer::ask_partitioner(producer_.custom_partitioner, record, count);
    if (!chosen) return chosen.error();
    if (*chosen) return **chosen;
  }
  const auto hash = producer::hash_key(producer_.partitioner, record.key);
  return static_cast<std::int32_t>((hash ? *hash : turns_[std::string(record.topic)]++) % count);
}

Result<const MemoryCluster::Stored*> MemoryCluster::append(const ProducerRecord& record) {
  const auto partition = choose_partition(record);
  if (!partition) return partition.error();
  auto& log = logs_[{std::string(record.topic), *partition}];
  Stored& stored = log.emplace_back();
  stored.record = {.topic = std::string(record.topic),
                   .partition = *partition,
                   .offset = std::ssize(log) - 1,
                   .timestamp = record.timestamp.value_or(wall_clock_time),
                   .timestamp_type = TimestampType::create_time};
  fill(stored, record);
  return history_.emplace_back(&stored);
}

Result<const MemoryCluster::Stored*> MemoryCluster::write(const ProducerRecord& record) {
  if (record.timestamp.value_or(0) < 0) {
    return Error(ErrorCode::invalid_argument, fmt::format("the timestamp {} is negative", *record.timestamp))
        .with_topic(std::string(record.topic));
  }
  auto stored = append(record);
  if (stored) {
    written_.push_back((*stored)->record);
    written_by_topic_[written_.back().topic].push_back(*stored);
  }
  return stored;
}

std::int64_t MemoryCluster::end_offset(const TopicPartition& partition) const {
  const auto log = logs_.find(partition);
  return log == logs_.end() ? 0 : std::ssize(log->second);
}

Fetched MemoryCluster::fetch(const TopicPartition& partition, std::int64_t from, std::int64_t to) const {
  struct Poll {
    TopicPartition partition;
    std::vector<RecordView> views;
    std::optional<PartitionRecords> records;
  };
  const auto poll = std::make_shared<Poll>();
  poll->partition = partition;
  for (std::int64_t offset = from; offset < to; ++offset) poll->views.push_back(at(partition, offset).view);
  return {poll, {&poll->records.emplace(PartitionRecords{poll->partition, poll->views, to, -1}), 1}};
}

std::span<const MemoryCluster::Stored* const> MemoryCluster::written_to(const std::string& topic) const {
  const auto found = written_by_topic_.find(topic);
  if (found == written_by_topic_.end()) return {};
  return found->second;
}

}  // namespace weir::streams
