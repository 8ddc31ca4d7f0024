#include "assignor/src/task/active_planner.hpp"

#include <algorithm>
#include <ranges>

#include "assignor/src/task/balancer.hpp"
#include "assignor/src/task/rerouting.hpp"

namespace weir::assignor {
namespace {

/// Takes tasks along their routes, one at a time.
class Mover {
 public:
  Mover(const Census& census, std::vector<Route>& routes)
      : census_(census),
        routes_(routes),
        thread_loads_(census.threads.size()),
        instance_loads_(census.instances.size()) {
    for (const std::size_t task : tasks()) add_load(routes[task].from, census.tasks[task].weight);
  }

  /// Returns whether it has made only some of the moves, so that there may be a better plan for the rest.
  bool run() {
    if (std::ranges::all_of(tasks(), [&](std::size_t task) { return is_ready(task); })) {
      for (Route& route : routes_) route.from = route.to;
      return false;
    }
    bool moved = false;
    while (move_ready_tasks()) moved = true;
    for (const std::size_t task : tasks()) {
      if (!improves(task)) routes_[task].to = routes_[task].from;
    }
    return moved;
  }

 private:
  std::ranges::iota_view<std::size_t, std::size_t> tasks() const {
    return std::views::iota(std::size_t{0}, routes_.size());
  }

  bool move_ready_tasks() {
    bool moved = false;
    for (const std::size_t task : tasks()) {
      if (!is_ready(task) || !improves(task)) continue;
      Route& route = routes_[task];
      add_load(route.from, -census_.tasks[task].weight);
      add_load(route.to, census_.tasks[task].weight);
      route.from = route.to;
      moved = true;
    }
    return moved;
  }

  bool is_ready(std::size_t task) const {
    return census_.is_ready(task, census_.instance_of(routes_[task].from), census_.instance_of(routes_[task].to));
  }

  /// By the Balancer's measure.
  bool improves(std::size_t task) const {
    const auto [from, to] = routes_[task];
    const std::int64_t weight = census_.tasks[task].weight;
    const std::int64_t gap = thread_loads_[from] - thread_loads_[to];
    return weight != gap ? weight < gap : marginal_cost(to, weight) < marginal_cost(from, -weight);
  }

  PerThread marginal_cost(std::size_t thread, std::int64_t weight) const {
    const std::size_t instance = census_.instance_of(thread);
    return {2 * instance_loads_[instance] + weight, census_.instances[instance].threads()};
  }

  void add_load(std::size_t thread, std::int64_t weight) {
    thread_loads_[thread] += weight;
    instance_loads_[census_.instance_of(thread)] += weight;
  }

  const Census& census_;
  std::vector<Route>& routes_;
  std::vector<std::int64_t> thread_loads_;
  std::vector<std::int64_t> instance_loads_;
};

}  // namespace

std::vector<Route> plan_actives(const Census& census) {
  std::vector<Route> routes = Balancer(census).run();
  reroute_to_copies(census, routes);
  // The last plan starts from where the tasks will be, so the next rebalance makes the same one.
  while (Mover(census, routes).run()) {
    routes = Balancer(census).resume(routes);
    reroute_to_copies(census, routes);
  }
  return routes;
}

}  // namespace weir::assignor
