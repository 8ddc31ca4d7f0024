#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace weir::streams {

// A binary heap that breaks ties as Java's PriorityQueue does, which std::push_heap does not promise.

template <class T, class Less>
void push_java_heap(std::vector<T*>& heap, T* item, Less less) {
  std::size_t place = heap.size();
  heap.push_back(item);
  while (place > 0 && less(item, heap[(place - 1) / 2])) {
    std::swap(heap[place], heap[(place - 1) / 2]);
    place = (place - 1) / 2;
  }
}

template <class T, class Less>
T* pop_java_heap(std::vector<T*>& heap, Less less) {
  T* first = heap.front();
  heap.front() = heap.back();
  heap.pop_back();
  for (std::size_t place = 0, child = 1; child < heap.size(); place = child, child = 2 * child + 1) {
    if (child + 1 < heap.size() && less(heap[child + 1], heap[child])) ++child;
    if (!less(heap[child], heap[place])) break;
    std::swap(heap[place], heap[child]);
  }
  return first;
}

}  // namespace weir::streams
