#include "streams/src/task/record_queue.hpp"

#include <utility>

#include "protocol/src/records/record_format.hpp"
#include "streams/src/base/failure.hpp"
#include "streams/src/topology/supervisor.hpp"

namespace weir::streams {
namespace {

/// Without a limit, a trickle that waits for another input's backlog would keep a whole fetch response for each record.
constexpr std::size_t max_borrowed_runs = 3;
/// Copies are made in pieces, since a queue can only drop a whole one.
constexpr std::size_t copied_run_bytes = 16 << 10;

std::size_t queued_size_of(const RecordView& record) {
  return sizeof record + record.topic.size() + (record.key ? record.key->size() : 0) +
         (record.value ? record.value->size() : 0) + detail::HeadersAccess::bytes(record.headers).size();
}

}  // namespace

RecordQueue::RecordQueue(TopicPartition partition, detail::SourceNode& source, TimestampCeiling* ceiling)
    : partition_(std::move(partition)),
      source_(&source),
      ceiling_(ceiling),
      head_slot_(source.make_slot()),
      taken_slot_(source.make_slot()) {
  spent_.reserve(max_borrowed_runs);
}

void RecordQueue::add(const PartitionRecords& records, const std::shared_ptr<const void>& loan, QueueMemory& memory) {
  position_ = {records.next_offset, records.leader_epoch};
  const bool was_empty = empty();
  const bool borrows = loan && runs_.size() < max_borrowed_runs;
  for (std::span<const RecordView> rest = records.records; !rest.empty();) {
    std::size_t count = 0;
    std::size_t run_bytes = 0;
    while (count < rest.size() && (borrows || run_bytes < copied_run_bytes)) run_bytes += queued_size_of(rest[count++]);
    if (borrows) {
      push({loan, rest, run_bytes});
    } else {
      const auto copy = memory.copy(rest.first(count));
      push({copy, copy->views(), run_bytes});
    }
    rest = rest.subspan(count);
  }
  if (was_empty) load_head();
  release();
}

void RecordQueue::push(Run run) {
  if (runs_.empty()) front_ = run.records;
  size_ += run.records.size();
  bytes_ += run.bytes;
  runs_.push_back(std::move(run));
}

std::optional<OffsetAndMetadata> RecordQueue::cut_to(std::size_t most_bytes) {
  const std::size_t size_before = size_;
  for (; runs_.size() > 1 && bytes_ > most_bytes; runs_.pop_back()) {
    size_ -= runs_.back().records.size();
    bytes_ -= runs_.back().bytes;
  }
  if (size_ == size_before) return std::nullopt;
  const RecordView& last = runs_.back().records.back();
  position_ = {last.offset + 1, last.leader_epoch};
  return position_;
}

std::optional<OffsetAndMetadata> RecordQueue::resume_point() const {
  if (empty()) return position_;
  return OffsetAndMetadata{head().offset, head().leader_epoch};
}

void RecordQueue::pop_run() {
  bytes_ -= runs_.front().bytes;
  spent_.push_back(std::move(runs_.front().owner));
  runs_.pop_front();
  if (!runs_.empty()) front_ = runs_.front().records;
}

void RecordQueue::load_head() {
  for (; !empty(); pop()) {
    try {
      head_timestamp_ = head_slot_->load(head(), partition_time_).value();
      if (ceiling_ != nullptr && !ceiling_->admits(head_timestamp_))
        throw Exception(ceiling_->refusal(head_timestamp_));
    } catch (...) {
      const Error error = current_error().with_partition(partition_).with_offset(head().offset);
      detail::Supervisor* supervisor = wiring_of(*source_).supervisor;
      if (supervisor == nullptr) throw Exception(error);
      supervisor->on_unreadable(head(), error);
      continue;
    }
    // An extractor drops a record by giving it a negative time.
    if (head_timestamp_ >= 0) return;
    detail::count_dropped(*source_, detail::Drop::on_purpose);
    if (detail::Supervisor* supervisor = wiring_of(*source_).supervisor) {
      supervisor->on_left_out("drops a record to which its extractor gives a negative time", &head());
    }
  }
}

}  // namespace weir::streams
