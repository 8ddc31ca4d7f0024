#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "assignor/src/task/census.hpp"

namespace weir::assignor {

/// The instances of a standby: where it is to be now, and where balance wants it.
struct Standby {
  std::size_t task = nobody;
  std::size_t from = nobody;
  std::size_t to = nobody;
};

/// Chooses instances for the `num.standby.replicas` standbys of each logged task, and evens out their number per
/// thread. A standby starts on the best copy that there is, and moves only if that improves the balance.
///
/// Moves to instances that are ready come first. A move that must wait for a warm-up is planned only if it would also
/// be an improvement without the others that wait. So each one that finishes is progress, and the rebalances end.
class StandbyPlanner {
 public:
  /// `actives` is by task, and each runs on its `from`. Both arguments must outlive the planner.
  StandbyPlanner(const Census& census, const std::vector<Route>& actives);

  /// In order of task. No two copies of a task share an instance, now or later.
  std::vector<Standby> run() &&;

 private:
  void keep_best_copies(std::size_t task);
  void place_new(std::size_t standby);
  void improve();
  void move_to_copies();
  /// Returns whether anything moved.
  bool even_out();
  /// Moves one standby to the least loaded instance for which that is an improvement. False if there is none.
  bool relieve(std::size_t donor);

  std::size_t active_instance(std::size_t task) const { return census_.instance_of(actives_[task].from); }
  /// Whether it warms up the instance that its active task is to move to.
  bool is_pinned(const Standby& standby) const;
  bool may_go(std::size_t standby, std::size_t instance) const;
  /// The change in `load * load / threads` of adding a standby (1), or its negation for removing one (-1).
  PerThread marginal_cost(std::size_t instance, std::int64_t load, int change) const;
  PerThread marginal_cost(std::size_t instance, int change) const;
  bool improves(std::size_t from, std::size_t to) const;
  bool may_move(std::size_t standby, std::size_t instance) const;
  void send(std::size_t standby, std::size_t instance);

  const Census& census_;
  const std::vector<Route>& actives_;
  std::size_t replicas_;
  /// `replicas_` in a row for each logged task.
  std::vector<Standby> standbys_;
  /// For each instance, the standbys that are to go there. The last is the cheapest to move on.
  std::vector<std::vector<std::size_t>> planned_;
  /// For each instance, how many of its active tasks each other one backs up.
  std::vector<std::vector<std::int32_t>> backups_;
  /// For each instance, how many standbys it has had until now.
  std::vector<std::int64_t> previous_;
  /// For each instance, how many it gets now. Empty until the moves that need no warm-up have been made.
  std::vector<std::int64_t> settled_;
};

}  // namespace weir::assignor
