#include <algorithm>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include <weir/task_assignor.hpp>

#include "assignor/src/task/active_planner.hpp"
#include "assignor/src/task/census.hpp"
#include "assignor/src/task/standby_planner.hpp"

namespace weir::assignor {
namespace {

/// Tasks and the instances that they have a copy on.
using Placements = std::set<std::pair<std::size_t, std::size_t>>;

/// Adds to `copies` as many warm-ups as are allowed. Returns whether any task or standby is waiting to move.
bool add_warmups(const Census& census, const std::vector<Route>& actives, const std::vector<Standby>& standbys,
                 Placements& copies) {
  std::vector<std::int64_t> loads(census.threads.size());
  for (std::size_t task = 0; task < actives.size(); ++task) loads[actives[task].from] += census.tasks[task].weight;

  // Active tasks come first, then what has begun, then whatever relieves the busiest thread soonest.
  std::vector<std::tuple<bool, bool, std::int64_t, std::int64_t, std::size_t, std::size_t>> wishes;
  const auto wish = [&](bool for_standby, std::int64_t load, std::size_t task, std::size_t instance) {
    const Census::Copy copy = census.copy_at(task, instance);
    wishes.emplace_back(for_standby, copy.thread == nobody, -load, copy.lag, task, instance);
  };
  for (std::size_t task = 0; task < actives.size(); ++task) {
    const auto [from, to] = actives[task];
    if (from == to) continue;
    wish(false, loads[from], task, census.instance_of(to));
    loads[from] -= census.tasks[task].weight;
  }
  for (const Standby& standby : standbys) {
    if (standby.from != standby.to) wish(true, 0, standby.task, standby.to);
  }
  std::ranges::sort(wishes);

  const std::size_t limit = copies.size() + static_cast<std::size_t>(std::max(census.config.max_warmup_replicas, 0));
  for (const auto& [for_standby, is_new, load, lag, task, instance] : wishes) {
    if (copies.size() < limit) copies.emplace(task, instance);
  }
  return !wishes.empty();
}

/// The standby tasks of each thread. One stays on its thread unless another of the instance has two fewer.
std::vector<std::vector<std::size_t>> choose_threads(const Census& census, const std::vector<Route>& actives,
                                                     const Placements& copies) {
  std::vector<std::vector<std::size_t>> held(census.threads.size());
  const auto threads_of = [&](const Census::Instance& instance) {
    return std::span(held).subspan(instance.first_thread, instance.end_thread - instance.first_thread);
  };
  std::vector<std::size_t> heirs;
  Placements fresh;
  for (const auto& [task, instance] : copies) {
    if (census.instance_of(actives[task].to) == instance) {
      heirs.push_back(task);
    } else if (const std::size_t thread = census.copy_at(task, instance).thread; thread != nobody) {
      held[thread].push_back(task);
    } else {
      fresh.emplace(task, instance);
    }
  }
  for (const auto& [task, instance] : fresh) {
    const auto threads = threads_of(census.instances[instance]);
    std::ranges::min_element(threads, {}, std::ranges::size)->push_back(task);
  }
  for (const Census::Instance& instance : census.instances) {
    const auto threads = threads_of(instance);
    while (true) {
      const auto [fewest, most] = std::ranges::minmax_element(threads, {}, std::ranges::size);
      if (most->size() < fewest->size() + 2) break;
      fewest->push_back(most->back());
      most->pop_back();
    }
  }
  // These warm up on the thread that will run them.
  for (const std::size_t task : heirs) held[actives[task].to].push_back(task);
  return held;
}

class DefaultTaskAssignor final : public streams::TaskAssignor {
 public:
  Result<streams::TaskAssignment> assign(const streams::ApplicationState& state) const override {
    const Census census(state);
    if (census.threads.empty()) return Error(ErrorCode::invalid_argument, "there is no thread to assign tasks to");

    const std::vector<Route> actives = plan_actives(census);
    const std::vector<Standby> standbys = StandbyPlanner(census, actives).run();
    Placements copies;
    for (const Standby& standby : standbys) copies.emplace(standby.task, standby.from);
    const bool unfinished = add_warmups(census, actives, standbys, copies);
    const auto standby_tasks = choose_threads(census, actives, copies);

    std::vector<std::vector<streams::AssignedTask>> assigned(census.threads.size());
    for (std::size_t task = 0; task < actives.size(); ++task) {
      assigned[actives[task].from].push_back({.id = state.tasks[task].id});
    }
    streams::TaskAssignment assignment{.probing_rebalance = unfinished || !state.lags_known};
    for (std::size_t thread = 0; thread < assigned.size(); ++thread) {
      for (const std::size_t task : standby_tasks[thread]) {
        assigned[thread].push_back({state.tasks[task].id, streams::TaskRole::standby});
      }
      std::ranges::sort(assigned[thread]);
      assignment.threads[census.threads[thread].info->member_id] = std::move(assigned[thread]);
    }
    return assignment;
  }
};

}  // namespace
}  // namespace weir::assignor

std::shared_ptr<const weir::streams::TaskAssignor> weir::streams::default_task_assignor() {
  return std::make_shared<assignor::DefaultTaskAssignor>();
}
