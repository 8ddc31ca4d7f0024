#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <weir/record.hpp>
#include <weir/topic_partition.hpp>

#include "testing/src/cluster/log/log.hpp"

namespace weir::testing::model {

struct TimedOffset {
  std::int64_t offset = -1;
  Timestamp timestamp = no_timestamp;
  std::int32_t leader_epoch = -1;
};

/// The first record that is not older. As in Kafka, markers and aborted records count.
std::optional<TimedOffset> first_record_since(const Log& log, Timestamp timestamp, const BatchCodec& codec);
/// The first with the highest timestamp.
std::optional<TimedOffset> newest_record(const Log& log, const BatchCodec& codec);

/// Appends what a `read_committed` consumer would get.
void read_committed(const Log& log, const TopicPartition& name, const BatchCodec& codec, std::vector<Record>& out);
/// The offset after the last of those, or the start of the log if that is later.
std::int64_t committed_end(const Log& log, const BatchCodec& codec);

}  // namespace weir::testing::model
