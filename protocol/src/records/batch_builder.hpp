#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <weir/compression.hpp>
#include <weir/record.hpp>

#include "protocol/src/buffer.hpp"
#include "protocol/src/compression/compressor.hpp"
#include "protocol/src/records/batch_header.hpp"

namespace weir::protocol {

struct NewRecord {
  Timestamp timestamp = no_timestamp;
  NullableBytes key{};
  NullableBytes value{};
  std::span<const HeaderView> headers{};
};

/// The size of an uncompressed batch that holds only `record`.
std::size_t batch_size_for(const NewRecord& record);

/// Encodes records straight into a v2 batch. The caller keeps the batch below 2 GiB.
/// To split a finished batch, read it with a `BatchReader` and append its records to new builders.
class BatchBuilder {
 public:
  /// Builds in `buffer`, whose contents are dropped and which grows if it must.
  explicit BatchBuilder(Buffer buffer = {});

  /// How much `append(record)` would add to `size()`.
  std::size_t size_of(const NewRecord& record) const;

  void append(const NewRecord& record);

  /// Appends unless that would take `size()` past `max_size`.
  bool try_append(const NewRecord& record, std::size_t max_size);

  /// Asks the processor for the memory that the next record will take.
  void prefetch() const {
    const char* const next = buffer_.data() + size();
    __builtin_prefetch(next, 1);
    if (constexpr std::size_t line = 64; size() + line < capacity()) __builtin_prefetch(next + line, 1);
  }

  /// Goes on in `buffer`, whose contents are dropped, and gives the old one back.
  Buffer move_to(Buffer buffer);

  /// Of the whole batch, before compression.
  std::size_t size() const { return buffer_.size(); }
  std::size_t capacity() const { return buffer_.capacity(); }
  std::int32_t record_count() const { return record_count_; }
  /// `no_timestamp` while the batch is empty.
  Timestamp max_timestamp() const { return max_timestamp_; }

  /// Compresses the records, and gives the buffer back holding a batch that lacks only `stamp_batch`.
  /// Requires at least one record.
  Buffer finish(Compression compression, Compressor& compressor) &&;

 private:
  std::int64_t timestamp_delta(const NewRecord& record) const;

  Buffer buffer_;
  std::int32_t record_count_ = 0;
  Timestamp first_timestamp_ = no_timestamp;
  Timestamp max_timestamp_ = no_timestamp;
};

/// Who sends a batch, and its place in that producer's sequence.
struct ProducerStamp {
  std::int64_t producer_id = no_producer_id;
  std::int16_t producer_epoch = -1;
  std::int32_t base_sequence = -1;
  bool is_transactional = false;
};

/// Writes `stamp` and the checksum into a finished batch, over any earlier ones. Nothing is compressed again.
void stamp_batch(Buffer& batch, const ProducerStamp& stamp);

}  // namespace weir::protocol
