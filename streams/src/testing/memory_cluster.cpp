#include "streams/src/testing/memory_cluster.hpp"

#include <array>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "producer/src/base/partitioner.hpp"
#include "protocol/src/records/record_format.hpp"

namespace weir::streams {
namespace {

void append_nullable(std::string& out, NullableBytes bytes) {
  std::array<char, 10> length{};
  out.append(length.data(), protocol::write_signed_varint(length.data(), bytes ? std::ssize(*bytes) : -1));
  out.append(bytes.value_or(""));
}

std::optional<std::string> copy_of(NullableBytes bytes) { return std::optional<std::string>(bytes); }

void make_view(MemoryCluster::Stored& stored) {
  const weir::Record& record = stored.record;
  for (const Header& header : record.headers) {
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
                                                        static_cast<std::uint32_t>(record.headers.size())),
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

Result<weir::Record> MemoryCluster::route(const ProducerRecord& record) {
  const auto partition = choose_partition(record);
  if (!partition) return partition.error();
  weir::Record routed{.topic = std::string(record.topic),
                      .partition = *partition,
                      .timestamp = record.timestamp.value_or(wall_clock_time),
                      .key = copy_of(record.key),
                      .value = copy_of(record.value),
                      .timestamp_type = TimestampType::create_time};
  for (const HeaderView& header : record.headers) {
    routed.headers.push_back({std::string(header.key), copy_of(header.value)});
  }
  return routed;
}

const MemoryCluster::Stored& MemoryCluster::append(weir::Record record) {
  auto& log = logs_[{record.topic, record.partition}];
  record.offset = std::ssize(log);
  Stored& stored = log.emplace_back();
  stored.record = std::move(record);
  make_view(stored);
  return *history_.emplace_back(&stored);
}

void MemoryCluster::write(weir::Record record) {
  const Stored& stored = append(std::move(record));
  written_.push_back(stored.record);
  written_by_topic_[stored.record.topic].push_back(&stored);
}

std::int64_t MemoryCluster::end_offset(const TopicPartition& partition) const {
  const auto log = logs_.find(partition);
  return log == logs_.end() ? 0 : std::ssize(log->second);
}

std::int64_t MemoryCluster::released_end(const TopicPartition& partition) const {
  const auto found = paused.find(partition);
  return found == paused.end() ? end_offset(partition) : found->second;
}

void MemoryCluster::commit(const Offsets& offsets) {
  for (const auto& [partition, offset] : offsets) committed_[partition] = offset;
  ++commits_;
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
