#include "testing/src/cluster/log/batch.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "protocol/src/compression/checksum.hpp"
#include "protocol/src/records/layout.hpp"
#include "protocol/src/records/record_format.hpp"

namespace weir::testing::model {
namespace {

namespace any_magic = protocol::any_magic;
namespace v2 = protocol::v2;

/// The base timestamp of such a batch is its delete horizon.
constexpr std::uint16_t delete_horizon_flag = 0x40;

/// Writes the header's fields, the length and the checksum into the bytes.
void seal(Batch& batch) {
  BatchHeader& header = batch.header;
  char* const bytes = batch.bytes.data();
  header.size = batch.bytes.size();
  any_magic::Offset::store(bytes, header.base_offset);
  any_magic::Length::store(bytes, static_cast<std::int32_t>(header.size - any_magic::Length::end));
  any_magic::Magic::store(bytes, header.magic);
  v2::LeaderEpoch::store(bytes, header.leader_epoch);
  v2::Attributes::store(bytes, header.attributes);
  v2::LastOffsetDelta::store(bytes, header.last_offset_delta);
  v2::BaseTimestamp::store(bytes, header.base_timestamp);
  v2::MaxTimestamp::store(bytes, header.max_timestamp);
  v2::ProducerId::store(bytes, header.producer_id);
  v2::ProducerEpoch::store(bytes, header.producer_epoch);
  v2::BaseSequence::store(bytes, header.base_sequence);
  v2::RecordCount::store(bytes, header.record_count);
  v2::Crc::store(bytes, protocol::crc32c(std::string_view(batch.bytes).substr(v2::Crc::end)));
}

Batch assemble(const BatchHeader& header, std::string_view records) {
  Batch batch{.header = header};
  batch.bytes.reserve(protocol::batch_header_size + records.size());
  batch.bytes.append(protocol::batch_header_size, '\0').append(records);
  seal(batch);
  return batch;
}

Batch batch_of_one(BatchHeader header, const protocol::NewRecord& record) {
  header.base_timestamp = header.max_timestamp = record.timestamp;
  header.record_count = 1;
  protocol::Buffer records;
  protocol::RecordWriter(record, 0, 0).append_to(records);
  return assemble(header, records.view());
}

/// A marker's key is a version and its type, and its value a version and the coordinator's epoch.
constexpr std::size_t marker_key_size = 4;
constexpr std::size_t marker_value_size = 6;

/// A marker's record ends in its key, its value after one byte of length, and one byte that counts no headers.
RecordView marker_record(const Batch& batch) {
  const std::string_view bytes = batch.bytes;
  const std::size_t value_start = bytes.size() - 1 - marker_value_size;
  return {.offset = batch.header.base_offset,
          .timestamp = batch.header.max_timestamp,
          .key = bytes.substr(value_start - 1 - marker_key_size, marker_key_size),
          .value = bytes.substr(value_start, marker_value_size)};
}

}  // namespace

std::optional<Timestamp> Batch::delete_horizon() const {
  if ((header.attributes & delete_horizon_flag) == 0) return std::nullopt;
  return header.base_timestamp;
}

void Batch::place(std::int64_t offset, std::int32_t leader_epoch) {
  header.base_offset = offset;
  header.leader_epoch = leader_epoch;
  any_magic::Offset::store(bytes.data(), offset);
  v2::LeaderEpoch::store(bytes.data(), leader_epoch);
}

void Batch::set_max_timestamp(Timestamp timestamp, TimestampType type) {
  if (header.max_timestamp == timestamp && header.timestamp_type() == type) return;
  const int flag = type == TimestampType::log_append_time ? BatchHeader::log_append_time_flag : 0;
  header.attributes = static_cast<std::uint16_t>((header.attributes & ~BatchHeader::log_append_time_flag) | flag);
  header.max_timestamp = timestamp;
  seal(*this);
}

Result<void> BatchCodec::for_each(const BatchHeader& header, std::string_view bytes,
                                  const std::function<void(const RecordView&)>& visit) const {
  auto cursor = reader_.open(header, bytes);
  if (!cursor) return cursor.error();
  while (!cursor->done()) {
    const auto count = cursor->read({}, views_);
    if (!count) return count.error();
    for (const RecordView& record : std::span(views_).first(*count)) visit(record);
  }
  return {};
}

Batch single_batch(const protocol::NewRecord& record) { return batch_of_one({}, record); }

Batch marker_batch(ProducerEpoch producer, bool commits, std::int32_t coordinator_epoch, Timestamp now) {
  std::array<char, marker_key_size> key{0, 0, 0, static_cast<char>(commits)};
  std::array<char, marker_value_size> value{};
  protocol::store_big_endian(value.data() + 2, coordinator_epoch);
  return batch_of_one({.attributes = BatchHeader::control_flag | BatchHeader::transactional_flag,
                       .producer_id = producer.id,
                       .producer_epoch = producer.epoch},
                      {.timestamp = now,
                       .key = std::string_view(key.data(), key.size()),
                       .value = std::string_view(value.data(), value.size())});
}

Batch BatchCodec::filter(const Batch& batch, std::optional<Timestamp> delete_horizon,
                         const std::function<bool(const RecordView&)>& keeps) {
  BatchHeader header = batch.header;
  header.record_count = 0;
  if (delete_horizon) {
    header.attributes |= delete_horizon_flag;
    header.base_timestamp = *delete_horizon;
  }
  protocol::Buffer records;
  const auto copy = [&](const RecordView& record) {
    if (!keeps(record)) return;
    const std::vector<HeaderView> headers(record.headers.begin(), record.headers.end());
    const protocol::NewRecord kept{record.timestamp, record.key, record.value, headers};
    // It wraps, as a reader's addition does.
    const auto delta = static_cast<std::int64_t>(static_cast<std::uint64_t>(record.timestamp) -
                                                 static_cast<std::uint64_t>(header.base_timestamp));
    protocol::RecordWriter(kept, delta, static_cast<std::int32_t>(record.offset - header.base_offset))
        .append_to(records);
    header.max_timestamp = header.record_count++ == 0 ? kept.timestamp : std::max(header.max_timestamp, kept.timestamp);
  };
  if (!header.is_control()) {
    for_each(batch.header, batch.bytes, copy).value();
  } else if (batch.header.record_count > 0) {
    copy(marker_record(batch));
  }

  if (header.record_count == 0) {
    header.attributes &= static_cast<std::uint16_t>(~(BatchHeader::codec_mask | delete_horizon_flag));
    header.base_timestamp = no_timestamp;
  }
  const Compression codec = header.compression();
  Batch filtered =
      assemble(header, codec == Compression::none ? records.view() : compressor_.compress(codec, records.view()));
  filtered.time = batch.time;
  filtered.is_aborted = batch.is_aborted;
  return filtered;
}

}  // namespace weir::testing::model
