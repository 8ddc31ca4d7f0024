#include "streams/src/runtime/partition_group.hpp"

#include <utility>

#include "streams/src/runtime/java_heap.hpp"

namespace weir::streams {
namespace {

bool earlier(const PartitionGroup::Input* a, const PartitionGroup::Input* b) {
  return a->queue.head_timestamp() < b->queue.head_timestamp();
}

}  // namespace

void PartitionGroup::add_partition(const TopicPartition& partition, detail::SourceNode& source) {
  inputs_.emplace(partition, Input{.queue = {partition, source}});
}

void PartitionGroup::remove_partition(const TopicPartition& partition) {
  for (Input* input : std::exchange(heap_, {})) {
    if (input->queue.partition() != partition) push(*input);
  }
  inputs_.erase(partition);
}

PartitionGroup::Input& PartitionGroup::add(const PartitionRecords& records, const std::shared_ptr<const void>& owner) {
  Input& input = inputs_.at(records.partition);
  const bool was_empty = input.queue.empty();
  input.queue.add(records, owner);
  if (was_empty && !input.queue.empty()) {
    input.idle_deadline.reset();
    push(input);
  }
  return input;
}

TakenRecord PartitionGroup::take() {
  Input& input = pop();
  const TakenRecord record = input.queue.take();
  if (!input.queue.empty()) push(input);
  return record;
}

void PartitionGroup::release() {
  for (auto& [partition, input] : inputs_) {
    if (input.queue.empty()) input.queue.release();
  }
}

bool PartitionGroup::done_waiting(client::Time now) {
  if (heap_.size() == inputs_.size()) return true;
  bool done = true;
  for (auto& [partition, input] : inputs_) {
    if (!input.queue.empty()) continue;
    if (!input.lag || *input.lag > 0) {
      input.idle_deadline.reset();
      done = false;
      continue;
    }
    if (!input.idle_deadline) input.idle_deadline = client::after(now, max_idle_);
    if (now < *input.idle_deadline) done = false;
  }
  return done;
}

void PartitionGroup::push(Input& input) { push_java_heap(heap_, &input, earlier); }

PartitionGroup::Input& PartitionGroup::pop() { return *pop_java_heap(heap_, earlier); }

}  // namespace weir::streams
