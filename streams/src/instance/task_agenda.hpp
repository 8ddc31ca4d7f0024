#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <weir/record.hpp>

// What lets a thread visit only the tasks that have something to do. Tasks go by their places in the order of their
// ids.

namespace weir::streams {

/// A set of places, which is walked in order and never allocates after its construction.
class TaskSet {
 public:
  static constexpr std::size_t none = static_cast<std::size_t>(-1);

  /// It is empty, and has room for the places below `count`.
  explicit TaskSet(std::size_t count = 0) : words_((count + bits - 1) / bits) {}

  void insert(std::size_t place) { words_[place / bits] |= bit_of(place); }
  void erase(std::size_t place) { words_[place / bits] &= ~bit_of(place); }
  void assign(std::size_t place, bool is_member) { is_member ? insert(place) : erase(place); }
  /// Both must have the same room.
  void insert_all(const TaskSet& other) {
    for (std::size_t word = 0; word < words_.size(); ++word) words_[word] |= other.words_[word];
  }

  bool empty() const { return next(0) == none; }
  /// The first member from `place` on, or `none`.
  std::size_t next(std::size_t place) const {
    std::uint64_t wanted = ~(bit_of(place) - 1);
    for (std::size_t word = place / bits; word < words_.size(); ++word, wanted = ~std::uint64_t{0}) {
      const std::uint64_t found = words_[word] & wanted;
      if (found != 0) return word * bits + static_cast<std::size_t>(std::countr_zero(found));
    }
    return none;
  }

  /// Removes each member, and passes it to `action`.
  void drain(const auto& action) {
    for (std::size_t place = next(0); place != none; place = next(place + 1)) {
      erase(place);
      action(place);
    }
  }

 private:
  static constexpr std::size_t bits = 64;
  static std::uint64_t bit_of(std::size_t place) { return std::uint64_t{1} << (place % bits); }

  std::vector<std::uint64_t> words_;
};

/// For each task, when its next wall-clock punctuator is due.
class TaskTimers {
 public:
  explicit TaskTimers(std::size_t count = 0) : by_place_(count) {}

  void set(std::size_t place, std::optional<Timestamp> due) {
    const std::optional<Timestamp> before = std::exchange(by_place_[place], due);
    if (before == due) return;
    if (before) by_time_.erase({*before, place});
    if (due) by_time_.emplace(*due, place);
  }

  /// Clears the timers that have run out, and adds their tasks to `due`.
  void ring(Timestamp now, TaskSet& due) {
    while (!by_time_.empty() && by_time_.begin()->first <= now) {
      const std::size_t place = by_time_.begin()->second;
      due.insert(place);
      set(place, std::nullopt);
    }
  }

 private:
  std::vector<std::optional<Timestamp>> by_place_;
  std::set<std::pair<Timestamp, std::size_t>> by_time_;
};

struct TaskAgenda {
  explicit TaskAgenda(std::size_t count = 0)
      : to_process(count),
        to_punctuate(count),
        to_regulate(count),
        to_cut(count),
        awaiting_news(count),
        fed(count),
        timers(count) {}

  void wake(std::size_t place) {
    to_process.insert(place);
    to_punctuate.insert(place);
  }
  void wake(const TaskSet& tasks) {
    to_process.insert_all(tasks);
    to_punctuate.insert_all(tasks);
  }

  TaskSet to_process;
  TaskSet to_punctuate;
  /// Their queues have changed since the last poll.
  TaskSet to_regulate;
  /// Their queues have grown since the last cut.
  TaskSet to_cut;
  /// These are woken by each poll.
  TaskSet awaiting_news;
  /// These are woken by news of other tasks' progress.
  TaskSet fed;
  TaskTimers timers;
};

}  // namespace weir::streams
