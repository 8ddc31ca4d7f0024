#include "producer/src/batch.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "protocol/src/invariant.hpp"
#include "protocol/src/records/batch_reader.hpp"

namespace weir::producer {

void Batch::encode(Compression compression, protocol::Compressor& compressor) {
  *bytes = std::move(builder).finish(compression, compressor);
}

Halves halve(const protocol::Buffer& bytes, protocol::Compressor& compressor) {
  const protocol::BatchHeader header = protocol::read_batch_header(bytes.view()).value().value();
  constexpr std::int32_t unlimited = std::numeric_limits<std::int32_t>::max();
  protocol::BatchReader reader(protocol::BufferPool(0),
                               {.max_decompressed_bytes = unlimited, .max_headers = unlimited});
  protocol::BatchCursor cursor = reader.open(header, bytes.view()).value();

  const auto take = [&](std::int32_t count) {
    protocol::BatchBuilder builder;
    std::vector<HeaderView> headers;
    for (RecordView record; builder.record_count() < count;) {
      invariant(cursor.read({}, {&record, 1}).value() == 1, "a batch holds as many records as it counts");
      headers.assign(record.headers.begin(), record.headers.end());
      builder.append({record.timestamp, record.key, record.value, headers});
    }
    return std::make_shared<protocol::Buffer>(std::move(builder).finish(header.compression(), compressor));
  };
  const std::int32_t first_count = header.record_count / 2;
  return {take(first_count), take(header.record_count - first_count), first_count};
}

BatchPtr split_off_first(Batch& batch, Halves halves) {
  auto first = std::make_unique<Batch>();
  first->destination = batch.destination;
  first->created = batch.created;
  first->flush_round = batch.flush_round;
  first->record_count = halves.first_count;
  first->bytes = std::move(halves.first);
  const auto middle = std::ranges::lower_bound(batch.callbacks, halves.first_count, {}, &PendingCallback::index);
  std::move(batch.callbacks.begin(), middle, std::back_inserter(first->callbacks));

  batch.record_count -= halves.first_count;
  batch.bytes = std::move(halves.second);
  batch.callbacks.erase(batch.callbacks.begin(), middle);
  for (PendingCallback& pending : batch.callbacks) pending.index -= halves.first_count;
  return first;
}

}  // namespace weir::producer
