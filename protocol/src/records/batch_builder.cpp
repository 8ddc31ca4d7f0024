#include "protocol/src/records/batch_builder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "protocol/src/compression/checksum.hpp"
#include "protocol/src/invariant.hpp"
#include "protocol/src/records/layout.hpp"
#include "protocol/src/records/record_format.hpp"

namespace weir::protocol {

std::size_t batch_size_for(const NewRecord& record) { return batch_header_size + RecordWriter(record, 0, 0).size(); }

BatchBuilder::BatchBuilder(Buffer buffer) : buffer_(std::move(buffer)) { buffer_.resize(batch_header_size); }

std::int64_t BatchBuilder::timestamp_delta(const NewRecord& record) const {
  if (record_count_ == 0) return 0;
  // Wraps as the reader's addition does, so any two timestamps can share a batch.
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(record.timestamp) - first_timestamp_);
}

std::size_t BatchBuilder::size_of(const NewRecord& record) const {
  return RecordWriter(record, timestamp_delta(record), record_count_).size();
}

void BatchBuilder::append(const NewRecord& record) { try_append(record, std::numeric_limits<std::size_t>::max()); }

[[gnu::flatten]] bool BatchBuilder::try_append(const NewRecord& record, std::size_t max_size) {
  const RecordWriter writer(record, timestamp_delta(record), record_count_);
  if (size() + writer.size() > max_size) return false;
  writer.append_to(buffer_);
  // A recycled buffer has left the caches, and the caller's unlock would wait for each store that misses them.
  if (constexpr std::size_t ahead = 256, line = 64; size() + ahead + line < buffer_.capacity()) {
    __builtin_prefetch(buffer_.data() + size() + ahead, 1);
    __builtin_prefetch(buffer_.data() + size() + ahead + line, 1);
  }
  if (record_count_ == 0) first_timestamp_ = max_timestamp_ = record.timestamp;
  max_timestamp_ = std::max(max_timestamp_, record.timestamp);
  ++record_count_;
  return true;
}

Buffer BatchBuilder::move_to(Buffer buffer) {
  buffer.clear();
  buffer.append(buffer_.view());
  return std::exchange(buffer_, std::move(buffer));
}

Buffer BatchBuilder::finish(Compression compression, Compressor& compressor) && {
  invariant(record_count_ > 0, "a finished batch has records");
  if (compression != Compression::none) {
    const std::string_view compressed = compressor.compress(compression, buffer_.view().substr(batch_header_size));
    buffer_.resize(batch_header_size);
    buffer_.append(compressed);
  }

  char* batch = buffer_.data();
  any_magic::Offset::store(batch, 0);
  any_magic::Length::store(batch, static_cast<std::int32_t>(size() - any_magic::Length::end));
  v2::LeaderEpoch::store(batch, -1);
  any_magic::Magic::store(batch, 2);
  v2::Attributes::store(batch, static_cast<std::uint16_t>(compression));
  v2::LastOffsetDelta::store(batch, record_count_ - 1);
  v2::BaseTimestamp::store(batch, first_timestamp_);
  v2::MaxTimestamp::store(batch, max_timestamp_);
  v2::RecordCount::store(batch, record_count_);
  return std::move(buffer_);
}

void stamp_batch(Buffer& batch, const ProducerStamp& stamp) {
  invariant(batch.size() >= batch_header_size, "a stamped batch is finished");
  char* bytes = batch.data();
  const int other_attributes = v2::Attributes::load(bytes) & ~BatchHeader::transactional_flag;
  const int transactional = stamp.is_transactional ? BatchHeader::transactional_flag : 0;
  v2::Attributes::store(bytes, static_cast<std::uint16_t>(other_attributes | transactional));
  v2::ProducerId::store(bytes, stamp.producer_id);
  v2::ProducerEpoch::store(bytes, stamp.producer_epoch);
  v2::BaseSequence::store(bytes, stamp.base_sequence);
  v2::Crc::store(bytes, crc32c(batch.view().substr(v2::Crc::end)));
}

}  // namespace weir::protocol
