#include "producer/src/base/batch.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <utility>

#include "producer/src/base/partitioner.hpp"
#include "protocol/src/invariant.hpp"
#include "protocol/src/records/batch_reader.hpp"

namespace weir::producer {
namespace {

/// Calls `visit(index, record)` for each record of a batch that this producer has encoded.
void read_own_batch(const protocol::BatchHeader& header, const protocol::Buffer& bytes, auto&& visit) {
  constexpr std::int32_t unlimited = std::numeric_limits<std::int32_t>::max();
  protocol::BatchReader reader(protocol::BufferPool(0),
                               {.max_decompressed_bytes = unlimited, .max_headers = unlimited});
  protocol::BatchCursor cursor = reader.open(header, bytes.view()).value();
  std::vector<HeaderView> headers;
  RecordView record;
  for (std::int32_t index = 0; index < header.record_count; ++index) {
    invariant(cursor.read({}, {&record, 1}).value() == 1, "a batch holds as many records as it counts");
    headers.assign(record.headers.begin(), record.headers.end());
    visit(index, protocol::NewRecord{record.timestamp, record.key, record.value, headers});
  }
}

BatchPtr empty_part_of(const Batch& whole, DestinationPtr destination) {
  auto part = std::make_unique<Batch>();
  part->destination = std::move(destination);
  part->created = whole.created;
  part->flush_round = whole.flush_round;
  part->observer = whole.observer;
  return part;
}

/// Moves the entries of the first `count` records to `first`, and numbers the rest from 0.
template <class Pending>
void split_list(std::vector<Pending>& list, std::int32_t count, std::vector<Pending>& first) {
  const auto middle = std::ranges::lower_bound(list, count, {}, &Pending::index);
  std::move(list.begin(), middle, std::back_inserter(first));
  list.erase(list.begin(), middle);
  for (Pending& pending : list) pending.index -= count;
}

/// If the first of `rest` is about the record at `index`, it moves to `list` as one about `new_index`.
template <class Pending>
void hand_over(std::span<Pending>& rest, std::int32_t index, std::vector<Pending>& list, std::int32_t new_index) {
  if (rest.empty() || rest.front().index != index) return;
  list.emplace_back(std::move(rest.front())).index = new_index;
  rest = rest.subspan(1);
}

}  // namespace

bool RecordSet::contains(std::int32_t index) const {
  if (index >= last_.begin) return index < last_.end;
  const auto run = std::ranges::upper_bound(earlier_, index, {}, &Run::end);
  return run != earlier_.end() && run->begin <= index;
}

void Batch::encode(Compression compression, protocol::Compressor& compressor) {
  *bytes = std::move(builder).finish(compression, compressor);
}

Halves halve(const protocol::Buffer& bytes, protocol::Compressor& compressor) {
  const protocol::BatchHeader header = protocol::read_batch_header(bytes.view()).value().value();
  const std::int32_t first_count = header.record_count / 2;
  protocol::BatchBuilder first;
  protocol::BatchBuilder second;
  read_own_batch(header, bytes, [&](std::int32_t index, const protocol::NewRecord& record) {
    (index < first_count ? first : second).append(record);
  });
  const auto finish = [&](protocol::BatchBuilder& builder) {
    return std::make_shared<protocol::Buffer>(std::move(builder).finish(header.compression(), compressor));
  };
  return {finish(first), finish(second), first_count};
}

BatchPtr split_off_first(Batch& batch, Halves halves) {
  BatchPtr first = empty_part_of(batch, batch.destination);
  first->record_count = halves.first_count;
  first->bytes = std::move(halves.first);
  split_list(batch.callbacks, halves.first_count, first->callbacks);
  split_list(batch.shares, halves.first_count, first->shares);

  const RecordSet placed = std::exchange(batch.placed_by_caller, {});
  for (std::int32_t index = 0; index < batch.record_count; ++index) {
    if (!placed.contains(index)) continue;
    if (index < halves.first_count) {
      first->placed_by_caller.add(index);
    } else {
      batch.placed_by_caller.add(index - halves.first_count);
    }
  }

  batch.record_count -= halves.first_count;
  batch.bytes = std::move(halves.second);
  return first;
}

std::vector<BatchPtr> repartition(Batch& batch, std::span<const DestinationPtr> partitions, Partitioner partitioner,
                                  protocol::Compressor& compressor) {
  // A batch that has never been sent has no checksum yet.
  protocol::stamp_batch(*batch.bytes, {});
  const protocol::BatchHeader header = protocol::read_batch_header(batch.bytes->view()).value().value();
  const auto former = static_cast<std::uint32_t>(batch.destination->partition.partition);
  std::map<std::size_t, BatchPtr> parts;
  std::span<PendingCallback> callbacks(batch.callbacks);
  std::span<PendingShare> shares(batch.shares);
  read_own_batch(header, *batch.bytes, [&](std::int32_t index, const protocol::NewRecord& record) {
    const bool is_placed = batch.placed_by_caller.contains(index);
    const DestinationPtr& destination =
        is_placed ? batch.destination
                  : partitions[hash_key(partitioner, record.key).value_or(former) % partitions.size()];
    BatchPtr& part = parts[destination->index];
    if (!part) part = empty_part_of(batch, destination);
    part->builder.append(record);
    if (is_placed) part->placed_by_caller.add(part->record_count);
    hand_over(callbacks, index, part->callbacks, part->record_count);
    hand_over(shares, index, part->shares, part->record_count);
    ++part->record_count;
  });

  std::vector<BatchPtr> encoded;
  encoded.reserve(parts.size());
  for (auto& [index, part] : parts) {
    part->bytes = std::make_shared<protocol::Buffer>();
    part->encode(header.compression(), compressor);
    part->reserved_bytes = batch.reserved_bytes / (parts.size() - encoded.size());
    batch.reserved_bytes -= part->reserved_bytes;
    encoded.push_back(std::move(part));
  }
  return encoded;
}

}  // namespace weir::producer
