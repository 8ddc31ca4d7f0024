#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <weir/record.hpp>
#include <weir/result.hpp>

#include "protocol/src/compression/compressor.hpp"
#include "protocol/src/records/batch_builder.hpp"
#include "protocol/src/records/batch_reader.hpp"

namespace weir::testing::model {

using protocol::BatchHeader;

/// A producer as brokers know it.
struct ProducerEpoch {
  std::int64_t id = -1;
  std::int16_t epoch = -1;
};

struct Batch {
  /// Always agrees with the bytes.
  BatchHeader header{};
  std::string bytes{};
  /// Its age for retention and compaction: its latest timestamp, or else when it was written. Never negative.
  Timestamp time = 0;
  bool is_aborted = false;

  /// From when compaction may drop its tombstones or its marker. The first cleaning that finds any sets it.
  std::optional<Timestamp> delete_horizon() const;

  void place(std::int64_t offset, std::int32_t leader_epoch);
  void set_max_timestamp(Timestamp timestamp, TimestampType type);
};

Batch single_batch(const protocol::NewRecord& record);
Batch marker_batch(ProducerEpoch producer, bool commits, std::int32_t coordinator_epoch, Timestamp now);

/// Takes batches apart and puts them together. It keeps the compression contexts.
class BatchCodec {
 public:
  /// Fails with `corrupt_batch`, perhaps after some records. It visits no marker. A view lasts until `visit` returns,
  /// which must not use this codec.
  Result<void> for_each(const BatchHeader& header, std::string_view bytes,
                        const std::function<void(const RecordView&)>& visit) const;

  /// The same offsets and producer with only the records that `keeps`. That includes a marker's.
  Batch filter(const Batch& batch, std::optional<Timestamp> delete_horizon,
               const std::function<bool(const RecordView&)>& keeps);

 private:
  mutable protocol::BatchReader reader_{protocol::BufferPool(1 << 20), {.check_crcs = false}};
  mutable std::array<RecordView, 32> views_{};
  protocol::Compressor compressor_;
};

}  // namespace weir::testing::model
