#include "testing/src/cluster/log/validation.hpp"

#include <algorithm>
#include <iterator>
#include <limits>

#include <fmt/core.h>

#include "protocol/src/compression/checksum.hpp"
#include "protocol/src/records/layout.hpp"

namespace weir::testing::model {
namespace {

/// More would only make the answer as large as the batch.
constexpr std::size_t most_culprits = 10'000;

Error invalid_record(const char* cause) { return {ErrorCode::invalid_record, cause}; }

Result<void> check_header(const BatchHeader& header, std::string_view bytes, const LogConfig& config) {
  if (header.base_offset != 0) return invalid_record("a producer's batch must start at offset 0");
  if (std::ssize(bytes) > config.max_message_bytes) {
    return Error(ErrorCode::message_too_large, fmt::format("the batch has {} bytes, and max.message.bytes is {}",
                                                           bytes.size(), config.max_message_bytes));
  }
  using Crc = protocol::v2::Crc;
  if (Crc::load(bytes.data()) != protocol::crc32c(bytes.substr(Crc::end))) {
    return Error(ErrorCode::corrupt_message, "the batch fails its checksum");
  }
  if (header.record_count - 1 != header.last_offset_delta) {
    return invalid_record("the batch's count of records does not fit its offsets");
  }
  if (header.is_control()) return invalid_record("only brokers write markers");
  if (header.producer_id >= 0 && header.base_sequence < 0) return invalid_record("the batch's sequence is negative");
  if (header.producer_id < 0 && header.is_transactional()) return invalid_record("the batch has no producer id");
  if (std::ssize(bytes) > config.segment_bytes) {
    return Error(ErrorCode::record_list_too_large, "the batch is larger than segment.bytes");
  }
  return {};
}

bool is_timely(Timestamp timestamp, const LogConfig& config, Timestamp now) {
  if (config.stamps_append_time || timestamp == no_timestamp) return true;
  const Timestamp age = now - std::max<Timestamp>(timestamp, 0);
  return age <= config.max_ms_before && -age <= config.max_ms_after;
}

}  // namespace

Result<BatchHeader> read_produced_header(std::string_view records) {
  const auto header = protocol::read_batch_header(records);
  if (!header) return Error(ErrorCode::corrupt_message, header.error().cause());
  if (!*header || (*header)->size != records.size()) return invalid_record("a partition takes exactly one batch");
  if ((*header)->magic != 2) return invalid_record("a batch must have magic 2");
  return **header;
}

Result<Batch> admit(const BatchHeader& header, std::string_view bytes, const LogConfig& config, Timestamp now,
                    const BatchCodec& codec, std::vector<Culprit>& culprits) {
  if (const Result<void> checked = check_header(header, bytes, config); !checked) return checked.error();

  ErrorCode refusal = ErrorCode::invalid_record;
  Timestamp latest = std::numeric_limits<Timestamp>::min();
  const Result<void> parsed = codec.for_each(header, bytes, [&](const RecordView& record) {
    latest = std::max(latest, record.timestamp);
    if (culprits.size() == most_culprits) return;
    const auto index = static_cast<std::int32_t>(record.offset);
    if (config.compacts && !record.key) {
      culprits.push_back({index, "a compacted topic takes no record without key"});
    } else if (!is_timely(record.timestamp, config, now)) {
      refusal = ErrorCode::invalid_timestamp;
      culprits.push_back({index, fmt::format("timestamp {} is out of range: message.timestamp.{}.max.ms forbids it",
                                             record.timestamp, record.timestamp < now ? "before" : "after")});
    }
  });
  if (!parsed) return Error(ErrorCode::invalid_record, parsed.error().cause());
  if (!culprits.empty()) return Error(refusal, culprits.front().cause);
  if (header.timestamp_type() == TimestampType::log_append_time && !config.stamps_append_time) {
    return Error(ErrorCode::invalid_timestamp, "only brokers set LogAppendTime");
  }

  Batch batch{.header = header, .bytes = std::string(bytes)};
  if (config.stamps_append_time) {
    batch.set_max_timestamp(now, TimestampType::log_append_time);
  } else {
    batch.set_max_timestamp(latest, TimestampType::create_time);
  }
  return batch;
}

}  // namespace weir::testing::model
