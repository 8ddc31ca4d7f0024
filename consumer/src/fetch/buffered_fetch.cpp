#include "consumer/src/fetch/buffered_fetch.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>

namespace weir::consumer {
namespace {

// Views are set aside in steps, because neither max.poll.records nor a batch's own count can be trusted to be small.
constexpr std::size_t max_views_per_step = 1024;

}  // namespace

BufferedFetch::BufferedFetch(CompletedFetch fetch) : fetch_(std::move(fetch)), aborted_(std::move(fetch_.aborted)) {}

Result<void> BufferedFetch::read(protocol::BatchReader& reader, AssignedPartition& partition, PollBudget& budget,
                                 detail::RecordsStorage& out) {
  while (!fetch_.records.empty() && !budget.is_spent()) {
    if (!batch_) {
      const protocol::BatchHeader header = protocol::read_batch_header(fetch_.records).value().value();
      // The checksum leaves the base offset out, and one that is too low would have the batch passed over as old.
      if (header.base_offset < previous_batch_end_) {
        return Error(ErrorCode::corrupt_batch,
                     fmt::format("a batch starts at offset {}, inside the one before it", header.base_offset));
      }
      if (!header.is_control()) {
        // An aborted batch is opened too, since only its checksum vouches for its header.
        auto opened = reader.open(header, fetch_.records);
        if (!opened) return opened.error();
        if (!aborted_.covers(header)) batch_ = std::move(*opened);
      }
      if (!batch_) {
        pass_batch(header, *partition.position);
        continue;
      }
    }
    if (auto done = read_batch(partition, budget, out); !done) return done;
    if (!batch_->done()) break;
    pass_batch(batch_->header(), *partition.position);
    batch_.reset();
  }
  return {};
}

// Its last records may have been compacted away, so the header alone tells where it ends.
void BufferedFetch::pass_batch(const protocol::BatchHeader& header, FetchPosition& position) {
  if (header.next_offset() > position.offset) {
    position.offset = header.next_offset();
    position.leader_epoch = header.leader_epoch;
  }
  previous_batch_end_ = header.next_offset();
  fetch_.records.remove_prefix(header.size);
}

Result<void> BufferedFetch::read_batch(AssignedPartition& partition, PollBudget& budget, detail::RecordsStorage& out) {
  FetchPosition& position = *partition.position;
  while (!batch_->done() && budget.records > 0) {
    // At least one, since it takes a read to report bytes after the last record.
    const std::size_t expected = std::clamp<std::size_t>(batch_->remaining(), 1, max_views_per_step);
    const std::span<RecordView> views = out.prepare(std::min(budget.records, expected));
    const auto count = batch_->read({partition.name->topic, partition.name->partition, position.offset}, views);
    if (!count) return count.error();
    if (*count == 0) continue;

    out.commit(*count);
    budget.records -= *count;
    position.offset = views[*count - 1].offset + 1;
    position.leader_epoch = batch_->header().leader_epoch;
    if (!batch_->buffer()) {
      out.keep(fetch_.frame);
    } else if (out.keep(batch_->buffer())) {
      budget.unpacked_bytes -= static_cast<std::int64_t>(unpacked_bytes());
    }
  }
  return {};
}

void BufferedFetch::copy_out() {
  auto copy = std::make_shared<protocol::Buffer>(fetch_.records.size());
  copy->append(fetch_.records);
  fetch_.records = copy->view();
  // It is opened again later, and what is below the position is passed over.
  batch_.reset();
  fetch_.frame = std::move(copy);
}

}  // namespace weir::consumer
