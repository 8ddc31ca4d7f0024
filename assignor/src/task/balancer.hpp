#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "assignor/src/task/census.hpp"

namespace weir::assignor {

/// Places active tasks on threads. A load is a sum of the tasks' weights.
///
/// Tasks start where they were, or else where most of their state is, and the others are dealt out, heaviest first.
/// After that a task moves, or two swap, only if that lowers the sum of the squares of the threads' loads, or keeps
/// it and evens out the instances' loads per thread. So the search ends, and finds nothing to do when it starts from
/// its own result. Spreading a sub-topology decides among equally good choices, but is never the reason for a move.
class Balancer {
 public:
  /// `census` must have a thread, and outlive the balancer.
  explicit Balancer(const Census& census);

  /// By task: where it started, and where it ended.
  std::vector<Route> run() &&;
  /// The same, with each task starting on its `from`.
  std::vector<Route> resume(const std::vector<Route>& routes) &&;

 private:
  struct Thread;

  struct Task {
    /// Its number in the census.
    std::size_t index = 0;
    const streams::TaskInfo* info = nullptr;
    std::int64_t weight = 0;
    /// Its sub-topology, numbered without gaps.
    std::size_t group = 0;
    const Thread* previous = nullptr;
  };

  struct Tally {
    std::int64_t load = 0;
    std::vector<std::int32_t> tasks_per_group{};
  };

  struct Instance : Tally {
    std::int64_t threads = 0;
  };

  /// Tasks of one weight, by group. In each list the last to arrive, which is the cheapest to move on, is last.
  using Peers = std::map<std::size_t, std::vector<const Task*>>;

  struct Thread : Tally {
    Instance* instance = nullptr;
    /// By weight. No entry is empty, at either level.
    std::map<std::int64_t, Peers> tasks{};
    /// It has been found to have nothing to give away.
    bool settled = false;
  };

  /// The weights of the tasks that a donor gives and, in a swap, takes back.
  struct Exchange {
    std::int64_t give = 0;
    std::int64_t take = 0;
  };

  bool stays_with_owner(const Task& task) const;
  /// The best thread among those of the instances that are closest to having the task's state.
  Thread& closest_thread(const Task& task);
  static Thread& least_loaded(std::span<Thread> threads, const Task& task);
  std::vector<Route> search();
  /// Where each task is now, by its number in the census.
  std::vector<std::size_t> positions() const;
  /// Returns whether anything moved.
  bool even_out();
  Thread* busiest_unsettled();
  /// Makes one improving exchange with the least busy thread that allows one. False if none does.
  bool relieve(Thread& donor);

  /// The change in `load * load / threads`, per unit of weight, of adding `weight` (or of removing it, if negative).
  static PerThread marginal_cost(const Instance& instance, std::int64_t weight);
  static std::pair<std::int64_t, PerThread> busyness(const Thread& thread, std::int64_t weight);
  static bool move_improves(const Thread& donor, const Thread& receiver, std::int64_t weight);
  static std::optional<Exchange> best_swap(const Thread& donor, const Thread& receiver);
  /// The best task to move among those whose weight is `eligible`, or null.
  static const Task* pick(const Thread& from, const Thread& to, const std::function<bool(std::int64_t)>& eligible);
  static void add(const Task& task, Thread& thread);
  static void move(const Task& task, Thread& from, Thread& to);

  const Census& census_;
  // None of these is resized after construction: they point into each other.
  std::vector<Task> tasks_;
  std::vector<Instance> instances_;
  std::vector<Thread> threads_;
};

}  // namespace weir::assignor
