#include "streams/src/task/record_queue.hpp"

#include <utility>

#include "streams/src/base/copied_records.hpp"
#include "streams/src/base/failure.hpp"
#include "streams/src/topology/supervisor.hpp"

namespace weir::streams {
namespace {

/// Without a limit, a trickle that waits for another input's backlog would keep a whole fetch response for each record.
constexpr std::size_t max_borrowed_runs = 3;

}  // namespace

RecordQueue::RecordQueue(TopicPartition partition, detail::SourceNode& source, TimestampCeiling* ceiling)
    : partition_(std::move(partition)),
      source_(&source),
      ceiling_(ceiling),
      head_slot_(source.make_slot()),
      taken_slot_(source.make_slot()) {}

void RecordQueue::add(const PartitionRecords& records, const std::shared_ptr<const void>& owner) {
  position_ = {records.next_offset, records.leader_epoch};
  if (records.records.empty()) return;
  const bool was_empty = empty();
  if (runs_.size() < max_borrowed_runs) {
    runs_.push_back({owner, records.records});
  } else {
    const auto copy = std::make_shared<const CopiedRecords>(records.records);
    runs_.push_back({copy, copy->views()});
  }
  size_ += records.records.size();
  if (was_empty) load_head();
}

TakenRecord RecordQueue::take() {
  if (taken_owner_ != runs_.front().owner) taken_owner_ = runs_.front().owner;
  std::swap(head_slot_, taken_slot_);
  const TakenRecord taken{head(), head_timestamp_, *taken_slot_};
  raise_partition_time(taken.timestamp);
  pop();
  load_head();
  return taken;
}

std::optional<OffsetAndMetadata> RecordQueue::resume_point() const {
  if (empty()) return position_;
  return OffsetAndMetadata{head().offset, head().leader_epoch};
}

void RecordQueue::pop() {
  auto& records = runs_.front().records;
  records = records.subspan(1);
  if (records.empty()) runs_.pop_front();
  --size_;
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
