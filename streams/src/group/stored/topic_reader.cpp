#include "streams/src/group/stored/topic_reader.hpp"

#include <algorithm>
#include <chrono>

#include "client/src/time.hpp"

namespace weir::streams {
namespace {

/// The whole group may be waiting.
constexpr client::Millis longest_silence{10'000};

std::vector<TopicPartition> partitions_in(const OffsetRanges& ranges) {
  std::vector<TopicPartition> partitions;
  partitions.reserve(ranges.size());
  for (const auto& [partition, range] : ranges) partitions.push_back(partition);
  return partitions;
}

void drop_empty(OffsetRanges& ranges) {
  std::erase_if(ranges, [](const auto& entry) { return entry.second.beginning >= entry.second.end; });
}

}  // namespace

TopicReader::Stretches TopicReader::read(OffsetRanges ranges, IsolationLevel isolation, std::size_t limit) const {
  Stretches stretches;
  drop_empty(ranges);
  if (ranges.empty()) return stretches;
  ConsumerConfig config = config_;
  config.isolation_level = isolation;
  config.fetch_min_bytes = 1;
  config.fetch_max_wait = client::Millis{10};
  Consumer consumer = Consumer::open(config).value();
  const Wait wait{longest_silence, stop_};
  if (isolation == IsolationLevel::read_committed) {
    for (const auto& [partition, end] : consumer.end_offsets(partitions_in(ranges), wait).value()) {
      ranges.at(partition).end = std::min(ranges.at(partition).end, end);
    }
    drop_empty(ranges);
  }
  consumer.assign(partitions_in(ranges)).value();
  for (const auto& [partition, range] : ranges) consumer.seek(partition, range.beginning).value();

  while (!ranges.empty()) {
    const Result<Records> polled = consumer.poll(wait);
    if (!polled && polled.error().code() == ErrorCode::offset_out_of_range) {
      // It has been purged since its range was looked up.
      throw Exception(polled.error().with_recovery(Recovery::retry));
    }
    if (polled->partitions().empty()) {
      throw Exception(Error(ErrorCode::timed_out, "no records arrive").with_partition(ranges.begin()->first));
    }
    for (const PartitionRecords& share : polled->partitions()) {
      std::vector<weir::Record>& records = stretches[share.partition];
      for (const RecordView& record : share.records) {
        if (records.size() < limit) records.push_back(record.to_owned());
      }
      if (records.size() < limit && share.next_offset < ranges.at(share.partition).end) continue;
      ranges.erase(share.partition);
      consumer.pause({share.partition}).value();
    }
  }
  std::erase_if(stretches, [](const auto& entry) { return entry.second.empty(); });
  return stretches;
}

}  // namespace weir::streams
