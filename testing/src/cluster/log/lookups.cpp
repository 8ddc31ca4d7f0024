#include "testing/src/cluster/log/lookups.hpp"

#include <algorithm>

namespace weir::testing::model {

std::optional<TimedOffset> first_record_since(const Log& log, Timestamp timestamp, const BatchCodec& codec) {
  std::optional<TimedOffset> found;
  for (const Batch& batch : log.batches(log.start(), log.end())) {
    const BatchHeader& header = batch.header;
    if (header.max_timestamp < timestamp || header.record_count == 0) continue;
    if (header.is_control()) return TimedOffset{header.base_offset, header.max_timestamp, header.leader_epoch};
    const auto consider = [&](const RecordView& record) {
      if (found || record.timestamp < timestamp || record.offset < log.start()) return;
      found = TimedOffset{record.offset, record.timestamp, header.leader_epoch};
    };
    codec.for_each(header, batch.bytes, consider).value();
    if (found) break;
  }
  return found;
}

std::optional<TimedOffset> newest_record(const Log& log, const BatchCodec& codec) {
  Timestamp highest = no_timestamp;
  for (const Batch& batch : log.batches(log.start(), log.end())) {
    if (batch.header.record_count > 0) highest = std::max(highest, batch.header.max_timestamp);
  }
  return first_record_since(log, highest, codec);
}

void read_committed(const Log& log, const TopicPartition& name, const BatchCodec& codec, std::vector<Record>& out) {
  const auto take = [&](const RecordView& view) {
    if (view.offset < log.start()) return;
    Record& record = out.emplace_back(view.to_owned());
    record.topic = name.topic;
    record.partition = name.partition;
  };
  for (const Batch& batch : log.batches(log.start(), log.stable_end())) {
    if (!batch.is_aborted) codec.for_each(batch.header, batch.bytes, take).value();
  }
}

std::int64_t committed_end(const Log& log, const BatchCodec& codec) {
  const Log::Batches stable = log.batches(log.start(), log.stable_end());
  for (auto next = stable.end(); next != stable.begin();) {
    const Batch& batch = *--next;
    if (batch.is_aborted || batch.header.is_control() || batch.header.record_count == 0) continue;
    if (batch.header.record_count - 1 == batch.header.last_offset_delta) return batch.header.next_offset();
    std::int64_t end = 0;
    codec.for_each(batch.header, batch.bytes, [&](const RecordView& record) { end = record.offset + 1; }).value();
    return std::max(end, log.start());
  }
  return log.start();
}

}  // namespace weir::testing::model
