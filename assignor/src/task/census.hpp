#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <weir/task_assignor.hpp>

namespace weir::assignor {

inline constexpr std::size_t nobody = std::numeric_limits<std::size_t>::max();

/// An amount divided by a number of threads, compared exactly.
struct PerThread {
  std::int64_t amount = 0;
  std::int64_t threads = 1;

  std::strong_ordering operator<=>(const PerThread& other) const {
    return amount * other.threads <=> other.amount * threads;
  }
  bool operator==(const PerThread& other) const { return std::is_eq(*this <=> other); }
};

/// The threads of an active task: where it can run now, and where balance wants it. Mostly they are the same.
struct Route {
  std::size_t from = nobody;
  std::size_t to = nobody;
};

/// Numbers an application's tasks, threads and instances, and knows who has the state of each task.
struct Census {
  /// What an instance has of a logged task.
  struct Copy {
    std::size_t instance = nobody;
    std::int64_t lag = 0;
    /// The one that has held the task until now, in either role.
    std::size_t thread = nobody;
  };

  struct Task {
    const streams::TaskInfo* info = nullptr;
    /// Its number of input partitions.
    std::int64_t weight = 0;
    /// The thread on which it has been active.
    std::size_t owner = nobody;
    /// In order of instance. Each is held by a thread, or is better than nothing.
    std::vector<Copy> copies{};
  };

  struct Thread {
    const streams::ThreadInfo* info = nullptr;
    std::size_t instance = nobody;
  };

  /// Its threads are `[first_thread, end_thread)`.
  struct Instance {
    std::size_t first_thread = 0;
    std::size_t end_thread = 0;

    std::int64_t threads() const { return static_cast<std::int64_t>(end_thread - first_thread); }
  };

  /// `state` must outlive it.
  explicit Census(const streams::ApplicationState& state);

  std::size_t instance_of(std::size_t thread) const { return threads[thread].instance; }
  /// For an instance that has nothing, a copy that lags by the whole changelog.
  Copy copy_at(std::size_t task, std::size_t instance) const;
  /// The lag, or 0 for a copy that counts as caught up.
  std::int64_t distance(const Copy& copy) const;
  /// Whether the task can go from one instance to the other without having more to restore there.
  bool is_ready(std::size_t task, std::size_t from, std::size_t to) const;

  streams::AssignmentConfig config;
  bool lags_known;
  std::vector<Task> tasks;
  std::vector<Thread> threads;
  std::vector<Instance> instances;
};

}  // namespace weir::assignor
