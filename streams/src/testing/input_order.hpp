#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include <weir/record.hpp>
#include <weir/topic_partition.hpp>

#include "streams/src/testing/java_heap.hpp"

namespace weir::streams {

/// Decides which unprocessed record comes next among those of all tasks. Java's driver runs the whole topology as one
/// task, so this chooses as a task does: the partition whose head has the lowest timestamp.
class InputOrder {
 public:
  bool empty() const { return heap_.empty(); }

  /// The record must stay where it is.
  void add(const weir::Record& record) {
    Queue& queue = queues_[{record.topic, record.partition}];
    queue.push_back(&record);
    if (queue.size() == 1) push_java_heap(heap_, &queue, earlier);
  }

  const weir::Record& take() {
    Queue* queue = pop_java_heap(heap_, earlier);
    const weir::Record* record = queue->front();
    queue->pop_front();
    if (!queue->empty()) push_java_heap(heap_, queue, earlier);
    return *record;
  }

 private:
  using Queue = std::deque<const weir::Record*>;

  static bool earlier(const Queue* a, const Queue* b) { return a->front()->timestamp < b->front()->timestamp; }

  std::map<TopicPartition, Queue> queues_;
  std::vector<Queue*> heap_;
};

}  // namespace weir::streams
